// What the milter takes from the config file.
#pragma once

#include "delayq/spool/quota.hpp"
#include "limiter/rules/rule.hpp"
#include "notify/notifier.hpp"

namespace mailweir {

// All that a reload applies.
struct MilterSettings {
    Rules rules;
    SpoolLimits spool;
    NotifySettings notify;
};

}  // namespace mailweir

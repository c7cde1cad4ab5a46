// MilterSettings are the parts of the config that a reload applies to a running milter.
#pragma once

#include "delayq/spool/quota.hpp"
#include "limiter/rules/rule.hpp"
#include "notify/notifier.hpp"

namespace mailweir {

struct MilterSettings {
    Rules rules;
    SpoolLimits spool;
    NotifySettings notify;
};

}  // namespace mailweir

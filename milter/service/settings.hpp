// MilterSettings are the parts of the config that a reload applies to a running milter.
#pragma once

#include "history/settings.hpp"
#include "limiter/rules/rule.hpp"
#include "milter/session/status.hpp"
#include "notify/notifier.hpp"
#include "providers/dns/settings.hpp"
#include "providers/feedback/settings.hpp"
#include "sources/settings.hpp"
#include "spool/quota.hpp"

namespace mailweir {

struct MilterSettings {
    Rules rules;
    SpoolLimits spool;
    NotifySettings notify;
    StatusThresholds thresholds;
    std::vector<SourceSettings> sources;
    DnsSettings dns;
    std::optional<FeedbackSettings> feedback;
    HistorySettings history;
    Path mta_helper;
};

}  // namespace mailweir

// QueueSettings are all that the config file says to the sidecar. The defaults here are the documented ones.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/smtp/relay.hpp"
#include "delayq/model/shared_settings.hpp"
#include "history/settings.hpp"
#include "limiter/model/key.hpp"
#include "limiter/rules/priority.hpp"
#include "limiter/rules/release_hours.hpp"
#include "spool/quota.hpp"

namespace mailweir {

enum class ReturnTo : std::uint8_t { authenticated, all, none };

struct QueueSettings {
    Duration lifetime = std::chrono::days(5);
    Duration keep_deleted = std::chrono::days(1);
    ReturnTo return_to = ReturnTo::authenticated;
    Duration retry_min = std::chrono::seconds(5);
    Duration retry_max = std::chrono::minutes(15);
    std::vector<Relay> relays{Relay()};  // the first is the default
    AddressOptions addresses;
    SpoolLimits limits;
    std::optional<SharedSettings> shared;
    HistorySettings history;
    std::map<std::string, Amounts> freeze_backlogs;  // of the enforced rules that have one, by name
    ReleaseHours release_hours;
    std::vector<Priority> priorities;
    Path mta_helper = "/run/mailweir-mta.socket";
};

}  // namespace mailweir

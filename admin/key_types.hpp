// The requests and results of AdminService's methods on keys and their limits. They are plain values. Those that the
// limiter defines, such as Usage and Explanation, are passed on as they are.
#pragma once

#include <optional>
#include <string>

#include "admin/mail_count.hpp"
#include "limiter/service/key_requests.hpp"
#include "providers/status.hpp"

namespace mailweir {

template <class Value>
struct KeyResult {
    Value value;
    // Such as that the counter store is down, or that no mail is known for the key.
    std::vector<std::string> warnings;
};

struct TopRequest {
    std::string rule;       // Empty means all rules.
    std::size_t keys = 20;  // The most keys to return.
};

struct OverrideRequest {
    std::string rule;
    std::string key;
    LimitSet limits;
    std::optional<Duration> duration;  // Without one, the override lasts until it is unset.
};

struct ResetRequest {
    std::string key;   // Empty means all keys, which needs a rule or `all`.
    std::string rule;  // Empty means all rules.
    bool all = false;
};

struct ThawRequest {
    std::string key;
    bool reset = false;  // Also clear the key's counters, and forget the correspondents that the incident has gained.
    std::optional<Duration> since;  // How long ago the incident began, if not as the freeze has it.
    // The frozen mail that the operator has agreed to let go. If the key has any other, the thaw throws CountOutdated.
    std::optional<MailCount> within;
};

struct ForgetRequest {
    std::string key;
    std::optional<Duration> since;  // Only those that became known within this time.
};

struct LearnResult {
    std::uint64_t messages = 0;  // That the logs show to have left.
    std::uint64_t too_old = 0;   // Of those, the ones from before [correspondents] memory.
    std::uint64_t taught = 0;    // Of the others, the ones whose owner a rule could ask about.
};

struct ProviderReport {
    ProviderOutcomes outcomes;  // As this node's log shows them.
    bool has_outcomes = false;
    std::vector<Usage> pace;            // Under the rules that are per provider.
    std::optional<std::uint64_t> held;  // Under those rules, if the sidecar can tell.
};

using KeyChanges = KeyResult<std::vector<KeyChange>>;

}  // namespace mailweir

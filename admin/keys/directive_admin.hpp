// The commands that freeze, thaw, approve and reset keys, and override their limits. They need the milter.
//
// A key is given as the operator typed it: any KeyPattern, which may be bare if that is not ambiguous. Keys in results
// are written as key_as_typed() has them.
#pragma once

#include "admin/admin.hpp"
#include "admin/queue/mail_count.hpp"
#include "limiter/service/key_requests.hpp"

namespace mailweir {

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
    bool reset = false;  // Also clear the key's counters, and forget what the incident has earned and made known.
    std::optional<Duration> since;  // How long ago the incident began, if not as the freeze has it.
    // The frozen mail that the operator has agreed to let go. If the key has any other, the thaw throws CountOutdated.
    std::optional<MailCount> within;
};

struct ApprovalRequest {
    std::string key;
    std::optional<TimePoint> as_of;  // Mail that has come later is not approved. By default it is now.
    // The key's mail that the operator has agreed to. If the approval would let other mail go, it throws CountOutdated.
    std::optional<MailCount> within;
};

struct FrozenKey {
    Directive freeze;
    std::optional<std::uint64_t> held;  // The key's messages in the queue, if that is known and may be told.
};

struct FrozenKeyPage {
    std::vector<FrozenKey> keys;
    std::string next;
};

using KeyChanges = WithWarnings<std::vector<KeyChange>>;

class DirectiveAdmin : Admin {
public:
    explicit DirectiveAdmin(Admin admin) : Admin(std::move(admin)) {}

    [[nodiscard]] std::vector<Directive> frozen_keys() const;
    // The same a page at a time. `after` is the last page's `next`.
    [[nodiscard]] FrozenKeyPage page_of_frozen_keys(const std::string& after) const;
    // Returns the freezes that hold a key's mail, its own first. One outside the scope has no key.
    [[nodiscard]] std::vector<Directive> freezes_over(const std::string& key) const;
    [[nodiscard]] std::vector<Directive> overrides() const;

    // Each of these changes the keys of one pattern. If the sidecar is running, it knows of the change by the time that
    // they return.
    KeyChanges freeze(const std::string& key) const;
    // It is refused while another node does not answer, since that may hold a thief's mail which nobody has deleted.
    KeyChanges thaw(const ThawRequest& request) const;
    // Frees the key's waiting mail from the key's own limits, clears its counters, and thaws it.
    KeyChanges approve(const ApprovalRequest& request) const;
    KeyChanges reset(const ResetRequest& request) const;
    KeyChanges set_override(const OverrideRequest& request) const;
    KeyChanges unset_override(const std::string& rule, const std::string& key) const;

private:
    KeyChanges change_keys(const std::string& action, Directive directive, std::optional<Duration> duration = {}) const;
    [[nodiscard]] KeyChanges give(const std::string& action, GiveDirective request) const;
    // Returns the key of a bare address as its mail has it, or else the text as it is.
    [[nodiscard]] std::string key_to_freeze(const std::string& typed) const;
    // Returns nothing if no rule counts such keys. With a time, it also disowns the key's peaks since then.
    [[nodiscard]] std::optional<KeyChanges> clear_counters(const std::string& key, std::optional<TimePoint> since,
                                                           bool spares_quotas) const;
    // Clears the counters of a freeze's key, and forgets the peaks and the correspondents gained since it began.
    [[nodiscard]] KeyChange clear_incident(const Directive& freeze, std::vector<std::string>& warnings) const;
};

Parameters<ThawRequest> thaw_parameters();
Parameters<ApprovalRequest> approval_parameters();
Parameters<ResetRequest> reset_parameters(bool needs_key);
// Without `with_limits`, only those that name an override.
Parameters<OverrideRequest> override_parameters(bool with_limits);
// Parses settings such as "count=500", "size=1G" and "distinct.network=unlimited". Throws BadValue.
LimitSet parse_limits(const std::vector<std::string>& settings);

void describe(const Directive& directive, JsonFields& fields);
void describe(const FrozenKey& frozen, JsonFields& fields);
void describe(const KeyChange& change, JsonFields& fields);

}  // namespace mailweir

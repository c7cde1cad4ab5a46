// These functions report how much of its limits a key has used, for commands and notices. They charge nothing.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "limiter/rules/rule.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

// One who has sent mail under a shared key in its period.
struct KeyUser {
    std::string owner;   // as it is typed
    std::string script;  // as PHP has named it, if it has
    std::uint64_t recipients = 0;

    // "sender:www@example.org (PHP script 33:form.php): 950 recipients"
    [[nodiscard]] std::string text() const;
};
BOOST_DESCRIBE_STRUCT(KeyUser, (), (owner, script, recipients))
class JsonFields;
void describe(const KeyUser& user, JsonFields& fields);

struct Usage {
    CounterId counter;
    LimitId id;
    std::optional<std::uint64_t>
        outcomes;  // for a limit on those: the recipients that were delivered to or have failed
    std::uint64_t used = 0;
    std::uint64_t limit = unlimited;
    std::string limit_from = "rule";               // as Rules::origin_of_limit() tells, or "earned"
    std::optional<std::uint64_t> backed_off_from;  // the limit before that, while the key has backed off
    std::optional<TimePoint> ramp_ends;            // while the limit is on its ramp
    std::optional<std::uint64_t> ramp_step;        // while it is on a ramp by steps: which, from 1
    std::optional<TimePoint> capped_until;         // while the key has the cap of a new rule with `earn`
    std::optional<Amounts> dry_run;        // if the rule is one: the mail in the period that it would have stopped
    unsigned reserve = 0;                  // the percent of the limit that the rule keeps back
    std::string period;                    // as Period::text() has it
    std::optional<TimePoint> period_ends;  // under a calendar
    TimePoint next_free;                   // when there is room for more, which may be now
    bool full = false;
    bool waiting = false;  // held mail waits for this counter, and gets its room first
    bool frozen = false;
    bool paces = false;                           // its rule holds mail until it has room
    std::optional<std::uint64_t> held;            // the key's messages in the queue, which only the sidecar can fill in
    std::string queue_full;                       // why the queue has no room for more mail of the key, if it has none
    std::optional<std::uint64_t> correspondents;  // how many the key has, if its rule asks who is known
    std::vector<KeyUser> used_by;                 // the largest few, as KeyUsers fills them in

    [[nodiscard]] double share() const { return static_cast<double>(used) / static_cast<double>(limit); }
    // "80 of 100 messages in 1h"
    [[nodiscard]] std::string text() const;
};
BOOST_DESCRIBE_STRUCT(Usage, (),
                      (counter, id, outcomes, used, limit, limit_from, backed_off_from, ramp_ends, reserve, period,
                       period_ends, next_free, full, waiting, frozen, held, queue_full, correspondents, capped_until,
                       dry_run, used_by, ramp_step, paces))

// Returns a Usage for each limit that the rule or an override has. Counters that no rule has any more are left out.
std::vector<Usage> usage_of(const Rules& rules, CounterStore& store, std::span<const CounterId> counters);

// Returns that many of the fullest among these counters, as keep_fullest() has them. It reads each counter once, and
// only for the limits that it serves, so it suits the pages of a scan.
std::vector<Usage> fullest_of(const Rules& rules, CounterStore& store, std::span<const CounterId> counters,
                              std::size_t most);

// Returns the counters that can limit a key's mail: its own, and those of its domain and of `global`.
std::vector<CounterId> counters_over(const Rules& rules, const std::string& key);

// Keeps that many counters, the fullest first, each with only its fullest metric.
void keep_fullest(std::vector<Usage>& usage, std::size_t counters);

}  // namespace mailweir

// Some limits depend on facts about a key: a `ramp` on the time of its first mail, `earn` on its peaks, and `failures`
// on what has become of its mail. These functions read and write such facts. All that one message needs are read in one
// step, before its limits are worked out.
//
// A fact is kept in a further counter of the key, so it is saved, shared between nodes and expired as any counter is.
// Only facts.cpp and the files that it includes for each fact know how.
#pragma once

#include <span>

#include "limiter/decision/earning.hpp"
#include "limiter/decision/outcomes.hpp"
#include "limiter/decision/ramp_steps.hpp"

namespace mailweir {

struct KeyFacts {
    // How long ago the key's first mail was; past the longest ramp it may be less. None while the store is in doubt,
    // since it might take an old key for new.
    std::optional<Duration> age;
    std::optional<Claim> age_record;  // what a message must be charged to so that the age is kept, if anything
    std::optional<RampStep> step;     // under a ramp by steps; like the age, none while the store is in doubt
    Outcomes outcomes;
    KeyPeaks peaks;
    // The counters of a reserve: see reserve.hpp.
    struct Counter {
        Amounts used;
        bool flagged = false;
    };
    Counter unreserved;
    Counter reserve_of_owner;
};

struct KeyUnderRule {
    const Rule* rule = nullptr;
    CounterId counter;  // the rule's own
    // Which facts to read, if the rule uses them.
    bool wants_age = true;
    bool wants_outcomes = true;
    std::string owner;  // if set, the counters of the rule's reserve are read for this owner

    [[nodiscard]] bool needs_age() const { return wants_age && rule->ramp && rule->ramp->steps.empty(); }
    [[nodiscard]] bool needs_step() const { return wants_age && rule->ramp && !rule->ramp->steps.empty(); }
    [[nodiscard]] bool needs_outcomes() const { return wants_outcomes && rule->counts_failures(); }
};

// Returns the facts that each key's rule needs. It asks the store once, or not at all if no rule needs any.
std::vector<KeyFacts> read_facts(std::span<const KeyUnderRule> keys, CounterStore& store);

}  // namespace mailweir

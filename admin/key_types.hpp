// The requests and results of AdminService's methods on keys and their limits. They are plain values. Those that the
// limiter defines, such as Usage and Explanation, are passed on as they are.
#pragma once

#include <optional>
#include <string>

#include "limiter/service/key_requests.hpp"

namespace mailweir {

template <class Value>
struct KeyResult {
    Value value;
    std::string warning;  // If the counter store is down, this says so, and what that means for the value.
};

struct TopRequest {
    std::string rule;       // Empty means all rules.
    std::size_t keys = 20;  // The most keys to return.
};

struct OverrideRequest {
    std::string rule;
    std::string key;
    Amounts limits;                    // A limit of 0 leaves the rule's own in force.
    std::optional<Duration> duration;  // Without one, the override lasts until it is unset.
};

// The outcome of a freeze, a thaw, a reset, or setting or unsetting an override.
struct KeyChange {
    Directive directive;        // What the milter recorded, with the key written in full.
    bool was_in_force = false;  // Whether the key was already frozen, or already had an override under that rule.
};

}  // namespace mailweir

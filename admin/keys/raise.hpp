// A Raise proposes other limits for one key under one rule, for a form that ends in `override set`.
#pragma once

#include <span>

#include "common/base/json.hpp"
#include "limiter/decision/usage.hpp"

namespace mailweir {

struct Raise {
    struct Limit {
        Usage now;
        std::optional<std::string> least;  // with which all the waiting mail has room, if it has not as it is
        std::string proposed;              // which also leaves room for more; as the config spells it
    };

    // Whether the limit must be named even if nobody edits it. A temporary override replaces the one before it.
    static bool is_named(const Limit& limit);

    CounterId counter;
    std::vector<Limit> limits;
};

// Returns one for each rule and key of the rows, in their order. `needed` is the room that waiting mail takes.
std::vector<Raise> raises_for(std::span<const Usage> rows, const Amounts& needed = {});

void describe(const Raise& raise, JsonFields& fields);

}  // namespace mailweir

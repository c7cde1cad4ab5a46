// allot() is the arithmetic of CounterStore::apply(). Given the counters as they stand, it works out which recipients
// pass, at what cost, and how long the others must wait. It changes nothing. redis/allot.lua must do the same.
#pragma once

#include <span>

#include "limiter/store/counter_store.hpp"
#include "limiter/store/window.hpp"

namespace mailweir {

struct CounterView {
    const Window* window = nullptr;  // without its lapsed slots
    bool flagged = false;            // its backlog flag is set
    TimePoint oldest_waiting;        // of a distinct claim: when the first mail in line arrived, if that is known
};

// There is one view for each claim. `known` tells of each group whether it is known, and is empty if none is.
StoreOutcome allot(const StoreRequest& request, std::span<const CounterView> counters, const std::vector<bool>& known,
                   TimePoint now);

// Returns the addresses of the groups that have passed, or none unless the request learns.
OwnerContacts contacts_of(const StoreRequest& request, const StoreOutcome& outcome);

// Whether only paced claims hold the group. Only such mail sets backlog flags; mail that something else holds must not
// keep new mail waiting.
bool is_only_paced(const StoreRequest& request, const StoreOutcome& outcome, std::size_t group);

}  // namespace mailweir

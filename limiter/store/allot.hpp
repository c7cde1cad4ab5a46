// The arithmetic of CounterStore::apply: given the counters as they stand, who passes, at what cost, and how long the
// others must wait. It changes nothing.
#pragma once

#include <span>

#include "limiter/store/counter_store.hpp"
#include "limiter/store/window.hpp"

namespace mailweir {

struct CounterView {
    const Window* window = nullptr;  // without its lapsed slots
    bool marked = false;
};

// There is one view for each claim.
StoreOutcome allot(const StoreRequest& request, std::span<const CounterView> counters, TimePoint now);

// Whether the group waits for paced claims and nothing else. Other mail steps aside, and leaves no mark.
bool waits_in_line(const StoreRequest& request, const StoreOutcome& outcome, std::size_t group);

}  // namespace mailweir

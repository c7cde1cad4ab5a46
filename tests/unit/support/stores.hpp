// Every counter store, each on a clock that the test turns. A new store joins the list, and must pass the store suite
// and the property test.
#pragma once

#include <tuple>

#include "limiter/memory_store.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {

struct InMemory : HandClock {
    MemoryStore store{clock()};
};

using Stores = std::tuple<InMemory>;

}  // namespace mailweir::test

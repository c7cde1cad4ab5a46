// Every counter store, each on a clock that the test turns. A new store joins the list, and must pass the store suite
// and the property test.
#pragma once

#include <tuple>

#include "common/base/random.hpp"
#include "limiter/store/memory_store.hpp"
#include "limiter/store/redis/redis_store.hpp"
#include "tests/unit/support/basics.hpp"
#include "tests/unit/support/redis_server.hpp"

namespace mailweir::test {

struct InMemory : HandClock {
    MemoryStore store{clock()};
};

struct InRedis : HandClock {
    std::string prefix = random_token(10);
    RedisStore store{RedisServer::client(), prefix, "this node", clock()};
};

using Stores = std::tuple<InMemory, InRedis>;

}  // namespace mailweir::test

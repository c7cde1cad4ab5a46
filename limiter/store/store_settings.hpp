// StoreSettings are the config's [store] table: where the counters are kept, and what happens while Redis is down.
#pragma once

#include <boost/describe/enum.hpp>

#include "common/redis/settings.hpp"

namespace mailweir {

enum class OnFailure : std::uint8_t { local, accept, tempfail };
BOOST_DESCRIBE_ENUM(OnFailure, local, accept, tempfail)

constexpr std::size_t default_max_keys = 2'000'000;

struct StoreSettings {
    std::optional<RedisSettings> redis;  // if unset, the counters are in this process's memory
    std::string prefix = "mailweir";
    OnFailure on_failure = OnFailure::local;
    bool shares_queue = false;  // if so, all nodes have one set of backlog flags, and date mail by Redis's clock
    std::size_t max_keys = default_max_keys;  // in memory, where a key counts once for each rule

    bool operator==(const StoreSettings&) const = default;
};

}  // namespace mailweir

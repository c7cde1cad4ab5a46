#pragma once

#include <boost/describe/enum.hpp>

#include "common/redis/settings.hpp"

namespace mailweir {

enum class OnFailure : std::uint8_t { local, accept, tempfail };
BOOST_DESCRIBE_ENUM(OnFailure, local, accept, tempfail)

struct StoreSettings {
    std::optional<RedisSettings> redis;  // or else this process's memory
    std::string prefix = "mailweir";
    OnFailure on_failure = OnFailure::local;
    bool shares_queue = false;  // then all nodes have one set of marks, and date mail by Redis's clock

    bool operator==(const StoreSettings&) const = default;
};

}  // namespace mailweir

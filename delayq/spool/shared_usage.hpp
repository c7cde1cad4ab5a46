// With this request the sidecar tells the milter how much a shared queue holds, which counts towards the queue's size
// limits like the local spool.
#pragma once

#include <set>

#include "common/base/units.hpp"
#include "common/storage/record.hpp"

namespace mailweir {

struct SharedUsage {
    static constexpr std::string_view name = "held_elsewhere";
    using Reply = bool;
    Bytes size = 0;
    std::set<std::uint64_t> full_keys;  // the keys that have filled their share, hashed as in a SpoolName
};
BOOST_DESCRIBE_STRUCT(SharedUsage, (), (size, full_keys))

}  // namespace mailweir

// From the sidecar to the milter: what a shared queue holds, which counts towards the queue's limits too.
#pragma once

#include <set>

#include "common/base/units.hpp"
#include "common/storage/record.hpp"

namespace mailweir {

struct SharedUsage {
    static constexpr std::string_view name = "held_elsewhere";
    using Reply = bool;
    Bytes size = 0;
    std::set<std::uint64_t> full_keys;  // as in a SpoolName
};
BOOST_DESCRIBE_STRUCT(SharedUsage, (), (size, full_keys))

}  // namespace mailweir

// Availability says whether something that mailweir depends on is up, and since when. A CircuitBreaker keeps it, and
// `status` and the metrics show it.
#pragma once

#include <optional>
#include <string>

#include <boost/describe/class.hpp>

#include "common/base/time.hpp"

namespace mailweir {

struct Availability {
    std::string trouble;                 // why it is down; empty while it is up
    TimePoint since;                     // when it last went down or came up
    std::optional<TimePoint> last_drop;  // when it last went down, if ever

    [[nodiscard]] bool is_up() const { return trouble.empty(); }
};
BOOST_DESCRIBE_STRUCT(Availability, (), (trouble, since, last_drop))

}  // namespace mailweir

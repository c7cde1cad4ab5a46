// Whether something that mailweir depends on is up, and what became of it last.
#pragma once

#include <optional>
#include <string>

#include <boost/describe/class.hpp>

#include "common/base/time.hpp"

namespace mailweir {

struct Availability {
    std::string trouble;  // empty while it is up
    TimePoint since;
    std::optional<TimePoint> last_drop;

    [[nodiscard]] bool is_up() const { return trouble.empty(); }

    // Returns whether it has gone down or come up.
    bool note(std::string new_trouble, TimePoint now) {
        const bool was_up = is_up();
        trouble = std::move(new_trouble);
        if (is_up() == was_up) return false;
        since = now;
        if (was_up) last_drop = now;
        return true;
    }
};
BOOST_DESCRIBE_STRUCT(Availability, (), (trouble, since, last_drop))

}  // namespace mailweir

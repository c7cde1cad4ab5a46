// A Priority is one [[priority]] of the config: which held mail goes before other mail or after it. It changes only the
// order of releases and who may use a rule's reserve, and never a limit or a freeze.
#pragma once

#include <boost/describe/enum.hpp>

#include "limiter/rules/condition.hpp"

namespace mailweir {

// From the first to leave to the last.
enum class Level : std::uint8_t { high, normal, low };
BOOST_DESCRIBE_ENUM(Level, high, normal, low)
inline constexpr std::array all_levels{Level::high, Level::normal, Level::low};

struct Priority {
    std::string name;
    Condition when;
    TimeZone zone;  // of the condition's hours
    Level level = Level::normal;
    std::optional<Duration> lifetime;  // in place of the queue's

    bool operator==(const Priority&) const = default;
};

// Returns the first that matches the message and all its recipients, or null.
const Priority* priority_of(const std::vector<Priority>& priorities, const Message& message,
                            const AddressOptions& options, TimePoint arrived);

}  // namespace mailweir

// A recipient is either a known correspondent of a message's owner, or a stranger. RecipientKinds is a set of those
// two.
#pragma once

#include <compare>

#include <boost/describe/class.hpp>

namespace mailweir {

struct RecipientKinds {
    bool strangers = false;
    bool known = false;

    [[nodiscard]] constexpr bool has(bool is_known) const { return is_known ? known : strangers; }
    constexpr void add(RecipientKinds more) { *this = {strangers || more.strangers, known || more.known}; }
    auto operator<=>(const RecipientKinds&) const = default;
};
BOOST_DESCRIBE_STRUCT(RecipientKinds, (), (strangers, known))

constexpr RecipientKinds nobody;
constexpr RecipientKinds everybody{true, true};

}  // namespace mailweir

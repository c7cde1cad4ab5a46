// Held mail is put in groups by what it has in common, so that a few genuine messages show among a thief's. A group has
// a short name, by which just its mail can be selected.
#pragma once

#include "delayq/protocol/requests.hpp"

namespace mailweir {

struct GroupBy {
    enum class Kind : std::uint8_t { subject, user, client, sender, recipient_domain, hour, header };
    BOOST_DESCRIBE_NESTED_ENUM(Kind, subject, user, client, sender, recipient_domain, hour, header)

    Kind kind = Kind::subject;
    std::string header;  // lower case

    // As it is typed.
    [[nodiscard]] std::string text() const;
    auto operator<=>(const GroupBy&) const = default;
};

// Throws BadValue.
GroupBy parse_group_by(std::string_view text);

// Returns what the group's mail has in common. A subject has "#" for each number. Only a group by recipient_domain
// depends on the recipient. For a group by a header, the listing must have that header.
std::string group_value(const GroupBy& by, const Listing& mail, std::string_view recipient);

// "subject:3f9c0a17d2e4b658"
std::string group_name(const GroupBy& by, std::string_view value);
// Throws BadValue if the text is not such a name.
GroupBy kind_of_group(std::string_view name);

}  // namespace mailweir

// Parses the restriction lists of one of Postfix's SMTP servers, such as smtpd_sender_restrictions, and keeps what
// still matters when held mail is released. That mail has been accepted, so restrictions that can only refuse are left
// out. What is kept are the access tables, which may route it, and the permits, which end a list before a table is
// reached.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mta/postfix/postfix.hpp"

namespace mailweir {

struct Restriction {
    enum class Kind : std::uint8_t {
        table,          // an access table that a twin can ask again
        permit,         // that a twin can judge again
        class_name,     // of a list in smtpd_restriction_classes
        opaque_table,   // a policy server, or a table of client certificates: it may route, but a twin cannot ask it
        opaque_permit,  // one that takes DNS or TLS to judge
    };
    Kind kind = Kind::permit;
    std::string name;      // empty for a table that stands alone, which Postfix allows
    std::string argument;  // the table, server or DNS list, if it takes one

    [[nodiscard]] std::string text() const;
};

struct RestrictionList {
    std::string setting;
    bool is_class = false;
    std::vector<Restriction> restrictions;  // without those that can only refuse
};

// The seven lists that judge mail, whether empty or not, and then the classes.
std::vector<RestrictionList> restrictions_of(const Postfix& postfix, const PostfixService& smtpd);

// Returns the restriction and all that it can lead to: the members of a class, and the restrictions and classes in the
// results of a table that can be read. `lists` is what restrictions_of() has returned.
std::vector<Restriction> reached_from(const Restriction& start, const std::vector<RestrictionList>& lists);

}  // namespace mailweir

// Mail addresses: as they go back into an SMTP command, and as they are compared.
#pragma once

#include <string>
#include <string_view>

namespace mailweir {

// The mailbox in the argument of MAIL or RCPT, in any spelling that MTAs tolerate: without brackets, source route,
// display name and comments, and otherwise as it was written. The null sender gives "".
std::string mailbox_of(std::string_view path);

// What follows the last "@", or "".
std::string_view domain_of(std::string_view address);

// Unicode's caseless form of any text.
std::string fold_case(std::string_view text);

// Lower case, in punycode, without a trailing dot.
std::string normal_domain(std::string_view domain);

// One spelling for all those that reach the same mailbox. It is for counting and matching, never for delivery.
std::string normal_address(std::string_view mailbox, std::string_view tag_separators);

// Whether it can stand in a header as it is, and is one address there.
bool is_plain_address(const std::string& text);

}  // namespace mailweir

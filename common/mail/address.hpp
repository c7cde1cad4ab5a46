// A mail address has two forms here. The mailbox is what the client wrote, and is used for delivery. The normal form is
// the same for all spellings of one mailbox, and is used for counting and matching.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mailweir {

// Returns the mailbox in the argument of MAIL or RCPT, which may have any spelling that MTAs tolerate. Brackets, source
// route, display name and comments are removed, and the rest stays as written. The null sender gives "".
std::string mailbox_of(std::string_view path);

// Splits a list as people type it, at each comma or semicolon that is not in quotes, brackets or a comment.
std::vector<std::string_view> split_addresses(std::string_view list);

// Returns what follows the last "@", or "".
std::string_view domain_of(std::string_view address);

// Returns Unicode's caseless form (NFKC_Casefold) of any text.
std::string fold_case(std::string_view text);

// Returns the domain in lower case and punycode, without a trailing dot.
std::string normal_domain(std::string_view domain);

// Folds case, and removes quotes, a tag such as "+news" and the stamps of BATV and SRS. Never deliver to the result.
std::string normal_address(std::string_view mailbox, std::string_view tag_separators);

// Whether the text can be put in a header without quoting, and would be read there as one address.
bool is_plain_address(const std::string& text);

}  // namespace mailweir

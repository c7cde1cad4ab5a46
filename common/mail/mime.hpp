// The encodings that carry any text in ASCII mail.
#pragma once

#include <string>
#include <string_view>

namespace mailweir {

// CRLF stays a line end.
std::string quoted_printable(std::string_view text);

// One line of UTF-8 as a header's value: in RFC 2047's encoded words, unless it is short and plain.
std::string encoded_header(std::string_view text);

// A header's value, unfolded, with its encoded words turned into UTF-8. Those that cannot be read stay as they are.
std::string decoded_header(std::string_view value);

}  // namespace mailweir

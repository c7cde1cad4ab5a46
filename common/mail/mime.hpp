// These functions encode and decode the MIME forms that carry UTF-8 text in ASCII mail.
#pragma once

#include <string>
#include <string_view>

namespace mailweir {

// Reads up to the padding, and skips what is no digit of base64, such as the ends of lines.
std::string from_base64(std::string_view text);

// CRLF is left as it is, so lines stay lines.
std::string quoted_printable(std::string_view text);

// Turns one line of UTF-8 into a header's value. It uses RFC 2047's encoded words unless the text is short and plain.
std::string encoded_header(std::string_view text);

// A quick test: if it fails, decoded_header() changes nothing but white space.
bool may_have_encoded_words(std::string_view value);
// Unfolds a header's value and turns its encoded words into UTF-8. Those that cannot be read stay as they are.
std::string decoded_header(std::string_view value);
// The same, cut to the length that is kept of a subject.
std::string decoded_subject(std::string_view value);

// Returns the raw value of the first header of this name, or "".
std::string_view header_in(std::string_view headers, std::string_view name);

}  // namespace mailweir

// These functions turn text of a charset that a message names into UTF-8, as a mail program would.
#pragma once

#include <string>
#include <string_view>

namespace mailweir {

bool is_known_charset(std::string_view label);

// Bytes that the charset lacks become a substitute character. Text of an unknown charset is read as UTF-8.
std::string to_utf8(std::string_view bytes, std::string_view charset);

}  // namespace mailweir

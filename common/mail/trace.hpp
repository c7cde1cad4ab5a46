// These functions write the parts of a Received header (RFC 5321, 4.4) that hold text from a client. They mask whatever
// would let that text end its field or add another.
#pragma once

#include <string>
#include <string_view>

namespace mailweir {

// Returns the text as one word, with "?" for each unsafe character, or "unknown" if it is empty.
std::string trace_word(std::string_view text);

// "from HELO (NAME [ADDRESS])"
std::string trace_client(std::string_view helo, std::string_view name, std::string_view address);

}  // namespace mailweir

// The pieces of a Received header (RFC 5321, 4.4) that hold text from a client. None can break out of its place.
#pragma once

#include <string>
#include <string_view>

namespace mailweir {

// One word, whatever the text is; "unknown" if it is empty.
std::string trace_word(std::string_view text);

// "from HELO (NAME [ADDRESS])"
std::string trace_client(std::string_view helo, std::string_view name, std::string_view address);

}  // namespace mailweir

// These functions take a MIME message apart, within bounds on its depth and its parts. Lines must end with CRLF.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mailweir {

struct MimePart {
    // Splits a message or a part at its first blank line.
    explicit MimePart(std::string_view text);

    // Returns the body without its transfer encoding, from at most that many of its bytes.
    [[nodiscard]] std::string bytes(std::size_t most) const;

    std::string_view headers;
    std::string_view body;
    std::string type;  // in lower case, without parameters
};

// Returns the first 100 parts that are no multipart themselves. An enclosed message is one part.
std::vector<MimePart> mime_parts_of(std::string_view message);

}  // namespace mailweir

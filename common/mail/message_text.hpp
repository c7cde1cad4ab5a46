// text_of() finds what a person can safely be shown of a message: its words, and a list of its parts. HTML is
// never passed on. Whatever the bytes are, the result is UTF-8 and its size is bounded.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mailweir {

struct MessageText {
    struct Part {
        std::string type;
        std::string name;      // of its file, if it has one
        std::size_t size = 0;  // as it is encoded
    };

    // Of all plain parts that are no attachment, or if those have no words, of the HTML parts; and then likewise of
    // each enclosed message.
    std::optional<std::string> text;
    bool is_from_html = false;
    bool is_cut = false;
    std::vector<Part> parts;
};

// Lines must end with CRLF.
MessageText text_of(std::string_view message);

}  // namespace mailweir

#include "common/smtp/data_encoder.hpp"

namespace mailweir {

void DataEncoder::encode(std::string_view content, std::string& out) {
    out.reserve(out.size() + content.size());
    for (std::size_t at = 0; at < content.size(); ++at) {
        if (after_ == After::text) {
            const std::size_t start = at;
            while (at + 1 < content.size() && content[at] != '\r' && content[at] != '\n') ++at;
            out += content.substr(start, at - start);
        }
        const char c = content[at];
        if (c == '.' && after_ == After::line_end) out += '.';
        if ((c == '\r' || c == '\n') && after_ == After::cr_and_dot) out += '.';
        if (c == '\n' && after_ != After::cr) out += '\r';
        out += c;
        switch (c) {
        case '\n': after_ = After::line_end; break;
        case '\r': after_ = After::cr; break;
        case '.': after_ = after_ == After::cr ? After::cr_and_dot : After::text; break;
        default: after_ = After::text;
        }
    }
}

void DataEncoder::finish(std::string& out) {
    if (after_ != After::line_end) encode("\n", out);
    out += ".\r\n";
}

}  // namespace mailweir

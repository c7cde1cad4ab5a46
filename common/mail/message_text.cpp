#include "common/mail/message_text.hpp"

#include <boost/algorithm/string/erase.hpp>

#include "common/base/text.hpp"
#include "common/mail/charset.hpp"
#include "common/mail/mime.hpp"
#include "common/mail/mime_parameter.hpp"

namespace mailweir {
namespace {

std::string decoded_body(std::string_view headers, std::string_view body) {
    const std::string encoding = lower_case(header_in(headers, "Content-Transfer-Encoding"));
    std::string bytes(body);
    if (encoding == "quoted-printable") bytes = from_hex_escapes(boost::erase_all_copy(bytes, "=\r\n"), '=');
    if (encoding == "base64") bytes = from_base64(body);
    const std::string charset = mime_parameter(header_in(headers, "Content-Type"), "charset");
    // Scripts send UTF-8 under MIME's default label.
    return to_utf8(bytes, equal_ignoring_case(charset, "us-ascii") ? "utf-8" : charset);
}

// Some programs make an inner boundary by adding to the outer one.
std::size_t find_delimiter(std::string_view part, const std::string& delimiter, std::size_t from) {
    auto at = part.find(delimiter, from);
    for (; at != std::string_view::npos; at = part.find(delimiter, at + 1)) {
        const std::string_view next = part.substr(at + delimiter.size(), 2);
        if (next == "--" || trim(next.substr(0, 1)).empty()) break;
    }
    return at;
}

void read_mime_part(std::string_view part, int depth, MessageText& found) {
    constexpr int max_depth = 10;
    constexpr std::size_t max_parts = 100;
    constexpr std::size_t max_text = 256UL * 1024;
    const std::size_t blank_line = part.starts_with("\r\n") ? 0 : std::min(part.find("\r\n\r\n"), part.size());
    const std::string_view headers = part.substr(0, blank_line);
    const std::string_view body = part.substr(std::min(blank_line + (blank_line == 0 ? 2 : 4), part.size()));
    const std::string_view content_type = header_in(headers, "Content-Type");
    const std::string type =
        content_type.empty() ? "text/plain" : lower_case(trim(content_type.substr(0, content_type.find(';'))));

    if (const std::string boundary = mime_parameter(content_type, "boundary");
        type.starts_with("multipart/") && !boundary.empty() && depth < max_depth) {
        const std::string delimiter = "\r\n--" + boundary;
        for (auto at = find_delimiter(part, delimiter, blank_line);
             at != std::string_view::npos && found.parts.size() < max_parts;) {
            const auto line_end = part.find("\r\n", at + delimiter.size());
            if (line_end == std::string_view::npos || part.substr(at + delimiter.size()).starts_with("--")) break;
            at = find_delimiter(part, delimiter, line_end + 2);
            read_mime_part(part.substr(0, at).substr(line_end + 2), depth + 1, found);
        }
        return;
    }
    const std::string_view disposition = header_in(headers, "Content-Disposition");
    const std::string name = mime_parameter(disposition, "filename");
    found.parts.push_back({printable_ascii(type, 100),
                           printable(decoded_subject(name.empty() ? mime_parameter(content_type, "name") : name)),
                           body.size()});
    if (found.text || type != "text/plain" || lower_case(disposition).starts_with("attachment")) return;
    found.text = decoded_body(headers, body.substr(0, max_text));
    found.is_cut = body.size() > max_text;
}

}  // namespace

MessageText text_of(std::string_view message) {
    MessageText found;
    read_mime_part(message, 0, found);
    return found;
}

}  // namespace mailweir

#include "common/mail/mime_parts.hpp"

#include <boost/algorithm/string/erase.hpp>

#include "common/base/text.hpp"
#include "common/mail/mime.hpp"
#include "common/mail/mime_parameter.hpp"

namespace mailweir {
namespace {

// Some programs make an inner boundary by adding to the outer one.
std::size_t find_delimiter(std::string_view part, const std::string& delimiter, std::size_t from) {
    auto at = part.find(delimiter, from);
    for (; at != std::string_view::npos; at = part.find(delimiter, at + 1)) {
        const std::string_view next = part.substr(at + delimiter.size(), 2);
        if (next == "--" || trim(next.substr(0, 1)).empty()) break;
    }
    return at;
}

void add_mime_parts(std::string_view text, int depth, std::vector<MimePart>& parts) {
    constexpr int max_depth = 10;
    constexpr std::size_t max_parts = 100;
    MimePart part(text);
    const std::string boundary = mime_parameter(header_in(part.headers, "Content-Type"), "boundary");
    if (!part.type.starts_with("multipart/") || boundary.empty() || depth >= max_depth)
        return parts.push_back(std::move(part));
    const std::string delimiter = "\r\n--" + boundary;
    for (auto at = find_delimiter(text, delimiter, part.headers.size());
         at != std::string_view::npos && parts.size() < max_parts;) {
        const auto line_end = text.find("\r\n", at + delimiter.size());
        if (line_end == std::string_view::npos || text.substr(at + delimiter.size()).starts_with("--")) break;
        at = find_delimiter(text, delimiter, line_end + 2);
        add_mime_parts(text.substr(0, at).substr(line_end + 2), depth + 1, parts);
    }
}

}  // namespace

MimePart::MimePart(std::string_view text)
    : headers(text.substr(0, text.starts_with("\r\n") ? 0 : text.find("\r\n\r\n"))),
      body(text.substr(std::min(headers.size() + (headers.empty() ? 2 : 4), text.size()))) {
    const std::string_view content_type = header_in(headers, "Content-Type");
    type = content_type.empty() ? "text/plain" : lower_case(trim(content_type.substr(0, content_type.find(';'))));
}

std::string MimePart::bytes(std::size_t most) const {
    const std::string encoding = lower_case(header_in(headers, "Content-Transfer-Encoding"));
    std::string encoded(body.substr(0, most));
    if (encoding == "quoted-printable") return from_hex_escapes(boost::erase_all_copy(encoded, "=\r\n"), '=');
    return encoding == "base64" ? from_base64(encoded) : encoded;
}

std::vector<MimePart> mime_parts_of(std::string_view message) {
    std::vector<MimePart> parts;
    add_mime_parts(message, 0, parts);
    return parts;
}

}  // namespace mailweir

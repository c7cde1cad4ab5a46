#include "common/mail/message_text.hpp"

#include "common/base/text.hpp"
#include "common/mail/charset.hpp"
#include "common/mail/mime.hpp"
#include "common/mail/mime_parameter.hpp"
#include "common/mail/mime_parts.hpp"

namespace mailweir {

MessageText text_of(std::string_view message) {
    constexpr std::size_t max_text = 256UL * 1024;
    MessageText found;
    for (const MimePart& part : mime_parts_of(message)) {
        const std::string_view content_type = header_in(part.headers, "Content-Type");
        const std::string_view disposition = header_in(part.headers, "Content-Disposition");
        const std::string name = mime_parameter(disposition, "filename");
        found.parts.push_back({printable_ascii(part.type, 100),
                               printable(decoded_subject(name.empty() ? mime_parameter(content_type, "name") : name)),
                               part.body.size()});
        if (found.text || part.type != "text/plain" || lower_case(disposition).starts_with("attachment")) continue;
        const std::string charset = mime_parameter(content_type, "charset");
        // Scripts send UTF-8 under MIME's default label.
        found.text = to_utf8(part.bytes(max_text), equal_ignoring_case(charset, "us-ascii") ? "utf-8" : charset);
        found.is_cut = part.body.size() > max_text;
    }
    return found;
}

}  // namespace mailweir

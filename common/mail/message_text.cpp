#include "common/mail/message_text.hpp"

#include "common/base/text.hpp"
#include "common/mail/charset.hpp"
#include "common/mail/html_text.hpp"
#include "common/mail/mime.hpp"
#include "common/mail/mime_parameter.hpp"
#include "common/mail/mime_parts.hpp"

namespace mailweir {
namespace {

class TextFinder {
public:
    void add_message(std::string_view message, int depth) {
        constexpr int max_depth = 3;
        const std::vector<MimePart> parts = mime_parts_of(message);
        for (const MimePart& part : depth == 0 ? parts : std::vector<MimePart>()) list(part);
        if (!add_parts(parts, "text/plain") && add_parts(parts, "text/html")) found.is_from_html = true;
        for (const MimePart& part : parts) {
            if (part.type != "message/rfc822" || depth == max_depth || room_ == 0) continue;
            const std::string enclosed = part.bytes(part.body.size());
            const std::string_view headers = MimePart(enclosed).headers;
            add("--- An enclosed message from " + decoded_subject(header_in(headers, "From")) + ": " +
                decoded_subject(header_in(headers, "Subject")));
            add_message(enclosed, depth + 1);
        }
    }

    MessageText found;

private:
    void list(const MimePart& part) {
        std::string name = mime_parameter(header_in(part.headers, "Content-Disposition"), "filename");
        if (name.empty()) name = mime_parameter(header_in(part.headers, "Content-Type"), "name");
        found.parts.push_back({printable_ascii(part.type, 100), printable(decoded_subject(name)), part.body.size()});
    }

    // Returns whether the parts of this type have any words.
    bool add_parts(const std::vector<MimePart>& parts, std::string_view type) {
        bool has_words = false;
        for (const MimePart& part : parts) {
            if (part.type != type ||
                lower_case(header_in(part.headers, "Content-Disposition")).starts_with("attachment"))
                continue;
            const std::string charset = mime_parameter(header_in(part.headers, "Content-Type"), "charset");
            // Scripts send UTF-8 under MIME's default label.
            HtmlWords words{to_utf8(part.bytes(room_), equal_ignoring_case(charset, "us-ascii") ? "utf-8" : charset)};
            if (type == "text/html") words = words_of_html(words.text);
            found.is_cut = found.is_cut || words.is_cut || part.body.size() > room_;
            room_ -= std::min(room_, part.body.size());
            if (trim(without_invisibles(words.text)).empty()) continue;
            has_words = true;
            add(words.text);
        }
        return has_words;
    }

    void add(const std::string& words) { found.text = found.text ? *found.text + "\r\n\r\n" + words : words; }

    std::size_t room_ = 256UL * 1024;  // in bytes of the parts as they are encoded
};

}  // namespace

MessageText text_of(std::string_view message) {
    TextFinder finder;
    finder.add_message(message, 0);
    return std::move(finder.found);
}

}  // namespace mailweir

#include "maillog/log_text.hpp"

#include "common/base/text.hpp"

namespace mailweir::maillog {
namespace {

constexpr auto nowhere = std::string_view::npos;

std::optional<std::string_view> field_at(std::string_view text, std::size_t position, std::string_view name) {
    if (position == nowhere) return std::nullopt;
    text.remove_prefix(position + name.size());
    return text.substr(0, text.find(','));
}

}  // namespace

bool take(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

std::string_view take_word(std::string_view& text) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.find_first_not_of(' ', word.size()), text.size()));
    return word;
}

std::optional<std::string_view> take_address(std::string_view& text) {
    if (!text.starts_with('<')) return std::nullopt;
    bool quoted = false;
    for (std::size_t i = 1; i < text.size(); ++i) {
        if (text[i] == '\\') {
            ++i;
        } else if (text[i] == '"') {
            quoted = !quoted;
        } else if (text[i] == '>' && !quoted) {
            const std::string_view address = text.substr(1, i - 1);
            text.remove_prefix(i + 1);
            return address;
        }
    }
    return std::nullopt;
}

std::optional<std::string_view> take_queue_id(std::string_view& text) {
    std::string_view id = take_word(text);
    if (!id.ends_with(':')) return std::nullopt;
    id.remove_suffix(1);
    if (!is_word(id, "") || id == "NOQUEUE" || id == "warning") return std::nullopt;
    return id;
}

std::optional<std::string_view> first_field(std::string_view text, std::string_view name) {
    return field_at(text, text.find(name), name);
}

std::optional<std::string_view> last_field(std::string_view text, std::string_view name) {
    return field_at(text, text.rfind(name), name);
}

std::string_view client_address_in(std::string_view text) {
    const auto open = text.rfind('[');
    const auto close = text.find(']', open);
    return close == nowhere ? "" : text.substr(open + 1, close - open - 1);
}

std::string_view queue_id_in_reply(std::string_view reply) {
    for (const std::string_view postfix_lead : {"queued as ", "(forwarded as "}) {
        const auto lead = reply.rfind(postfix_lead);
        if (lead == nowhere) continue;
        reply.remove_prefix(lead + postfix_lead.size());
        return reply.substr(0, reply.find_first_of(" ,)"));
    }
    const auto end = reply.rfind(" Message accepted for delivery");
    if (end == nowhere) return "";
    reply = reply.substr(0, end);
    return reply.substr(reply.find_last_of(" (") + 1);
}

}  // namespace mailweir::maillog

#include "notify/chat_text.hpp"

#include <algorithm>
#include <array>

#include <boost/locale/encoding_utf.hpp>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

bool has_letter_or_digit(std::string_view text, std::size_t at) {
    return at < text.size() && (is_letter(text[at]) || is_digit(text[at]));
}

// Discord takes these for mentions even in the middle of a word.
bool names_everybody(std::string_view rest) {
    constexpr std::array<std::string_view, 2> names{"everyone", "here"};
    return std::ranges::any_of(
        names, [&](std::string_view name) { return equal_ignoring_case(rest.substr(0, name.size()), name); });
}

// A key has a backslash before a wildcard, as in "sender:\*@example.org", and Markdown takes that pair for text too.
bool is_escaped_wildcard(std::string_view text, std::size_t at) {
    return at > 0 && at < text.size() && text[at - 1] == '\\' &&
           std::string_view("*?[").find(text[at]) != std::string_view::npos;
}

// Such as "example.org", which is not a name that a chat service would mention everybody by.
bool starts_with_domain(std::string_view text) {
    const std::size_t dot = text.find('.');
    return dot != std::string_view::npos && is_word(text.substr(0, dot), "-") && has_letter_or_digit(text, dot + 1);
}

bool may_be_markup(std::string_view text, std::size_t at) {
    if (is_escaped_wildcard(text, at) || is_escaped_wildcard(text, at + 1)) return false;
    const bool follows_word = at > 0 && has_letter_or_digit(text, at - 1);
    const std::string_view rest = text.substr(at + 1);
    const bool is_in_address =
        follows_word || (at > 0 && is_escaped_wildcard(text, at - 1) && starts_with_domain(rest));
    switch (text[at]) {
    case '@': return !is_in_address || names_everybody(rest);
    case '#': return !follows_word;
    case '_': return !follows_word || !has_letter_or_digit(rest, 0);
    case ':': return rest.starts_with("//");
    case '!': return at == 0;                  // a template may have put "<" before the value
    case '\\': return !rest.starts_with('x');  // printable() writes \xNN
    default: return std::string_view("<>[]&*~`|$").find(text[at]) != std::string_view::npos;
    }
}

}  // namespace

std::string without_markup(std::string_view value) {
    constexpr char32_t to_full_width = U'\uFF01' - U'!';
    std::string plain;
    for (std::size_t at = 0; at < value.size(); ++at) {
        if (may_be_markup(value, at))
            plain += boost::locale::conv::utf_to_utf<char>(
                std::u32string(1, static_cast<char32_t>(value[at]) + to_full_width));
        else
            plain += value[at];
    }
    return plain;
}

}  // namespace mailweir

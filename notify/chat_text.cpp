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

bool may_be_markup(std::string_view text, std::size_t at) {
    const bool follows_word = at > 0 && has_letter_or_digit(text, at - 1);
    const std::string_view rest = text.substr(at + 1);
    switch (text[at]) {
    case '@': return !follows_word || names_everybody(rest);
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

#include "common/mail/charset.hpp"

#include <array>
#include <utility>

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

// Senders label text with the first charset of a pair though it has characters that only the second has, such as the
// euro sign under ISO-8859-1. ICU reads Shift_JIS, Big5 and TIS-620 as their supersets by itself.
constexpr std::array<std::pair<std::string_view, const char*>, 8> charset_supersets{{
    {"us-ascii", "windows-1252"},
    {"iso-8859-1", "windows-1252"},
    {"iso-8859-9", "windows-1254"},
    {"iso-8859-11", "windows-874"},
    {"gb2312", "gb18030"},
    {"gb_2312-80", "gb18030"},
    {"gbk", "gb18030"},
    {"euc-kr", "windows-949"},
}};

// Returns the one name that ICU has for all labels of a charset, or null. The pointer is into ICU's static table.
const char* icu_charset_name(std::string_view label) {
    UErrorCode status = U_ZERO_ERROR;
    return is_word(label, "-_.:") ? ::ucnv_getAlias(std::string(label).c_str(), 0, &status) : nullptr;
}

const char* converter_for(std::string_view label) {
    const char* const name = icu_charset_name(label);
    if (name == nullptr) return "utf-8";
    for (const auto& [subset, superset] : charset_supersets)
        if (icu_charset_name(subset) == name) return superset;
    return name;
}

}  // namespace

bool is_known_charset(std::string_view label) {
    return icu_charset_name(label) != nullptr;
}

std::string to_utf8(std::string_view bytes, std::string_view charset) {
    const icu::UnicodeString text(bytes.data(), static_cast<std::int32_t>(bytes.size()), converter_for(charset));
    std::string utf8;
    return text.toUTF8String(utf8);
}

}  // namespace mailweir

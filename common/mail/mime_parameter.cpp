#include "common/mail/mime_parameter.hpp"

#include <map>

#include "common/base/text.hpp"
#include "common/mail/charset.hpp"

namespace mailweir {
namespace {

using MimeParameters = std::map<std::string, std::string>;

// Returns the parameters whose lower-case names begin with the prefix. Of two with one name, the first counts.
MimeParameters parameters_named(std::string_view value, std::string_view prefix) {
    constexpr std::size_t max_parameters = 100;
    MimeParameters parameters;
    for (auto start = value.find(';'); start != std::string_view::npos && parameters.size() < max_parameters;
         start = value.find(';')) {
        value = trim(value.substr(start + 1));
        const auto equals = value.find_first_of("=;");
        if (equals == std::string_view::npos || value[equals] == ';') continue;
        const std::string name = lower_case(trim(value.substr(0, equals)));
        value = trim(value.substr(equals + 1));
        const bool is_quoted = value.starts_with('"');
        if (is_quoted) value.remove_prefix(1);
        const std::string_view text = value.substr(0, is_quoted ? find_unescaped(value, "\"") : value.find(';'));
        if (name.starts_with(prefix)) parameters.try_emplace(name, unescaped(is_quoted ? text : trim(text)));
        value.remove_prefix(text.size());
    }
    return parameters;
}

// Takes "CHARSET'LANGUAGE'" off the front of the text, and returns the charset.
std::string take_charset(std::string& text) {
    const auto first = text.find('\'');
    const auto second = first == std::string::npos ? first : text.find('\'', first + 1);
    if (second == std::string::npos) return "";
    std::string charset = text.substr(0, first);
    text.erase(0, second + 1);
    return charset;
}

}  // namespace

std::string mime_parameter(std::string_view header_value, const std::string& name) {
    MimeParameters parameters = parameters_named(header_value, name);
    if (const auto whole = parameters.find(name + '*'); whole != parameters.end())
        parameters[name + "*0*"] = whole->second;

    // The sections are joined as bytes, since a character may begin in one and end in the next.
    std::string bytes;
    std::string charset;
    for (unsigned number = 0;; ++number) {
        const std::string section = name + '*' + std::to_string(number);
        if (const auto escaped = parameters.find(section + '*'); escaped != parameters.end()) {
            if (number == 0) charset = take_charset(escaped->second);
            bytes += from_percent_escapes(escaped->second);
        } else if (const auto literal = parameters.find(section); literal != parameters.end()) {
            bytes += literal->second;
        } else {
            return bytes.empty() ? std::string(trim(parameters[name])) : to_utf8(bytes, charset);
        }
    }
}

}  // namespace mailweir

#include "common/mail/mime.hpp"

#include <algorithm>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include "common/base/text.hpp"
#include "common/mail/charset.hpp"

namespace mailweir {

namespace {

// "=?CHARSET?ENCODING?TEXT?=", of RFC 2047.
struct EncodedWord {
    std::size_t length = 0;
    std::string_view charset;
    std::string bytes;
};

// Reads the word that the text begins with. RFC 2047 wants blanks around a word and none in it; mail programs do not.
std::optional<EncodedWord> encoded_word_at(std::string_view text) {
    if (!text.starts_with("=?")) return std::nullopt;
    const auto label_end = text.find('?', 2);
    if (label_end == std::string_view::npos) return std::nullopt;
    const std::string encoding = lower_case(text.substr(label_end, 3));
    if (encoding != "?q?" && encoding != "?b?") return std::nullopt;
    const auto start = label_end + encoding.size();
    const auto end = text.find('?', start);
    if (end == std::string_view::npos || !text.substr(end).starts_with("?=")) return std::nullopt;

    const std::string_view label = text.substr(2, label_end - 2);
    const std::string_view charset = label.substr(0, label.find('*'));  // a language may follow, as in "utf-8*en"
    if (!is_known_charset(charset)) return std::nullopt;
    std::string encoded(text.substr(start, end - start));
    std::ranges::replace(encoded, '_', ' ');
    std::string bytes = encoding == "?q?" ? from_hex_escapes(encoded, '=') : from_base64(encoded);
    if (bytes.empty() && !encoded.empty()) return std::nullopt;
    return EncodedWord{end + 2, charset, std::move(bytes)};
}

// Neighbouring words are converted together, since senders split a character between two of them. A word that opens
// with an escape sequence of ISO-2022-JP stands alone: after the one that closes the word before, it would be an error.
bool continues_text_of(const EncodedWord& word, std::string_view charset) {
    return equal_ignoring_case(word.charset, charset) && !word.bytes.starts_with('\x1b');
}

// Returns the value on one line, with one space for each run of blanks.
std::string unfolded_header(std::string_view value) {
    std::string line;
    for (const char c : trim(value)) {
        const bool is_blank = c == ' ' || c == '\t' || c == '\r' || c == '\n';
        if (!is_blank || !line.ends_with(' ')) line += is_blank ? ' ' : c;
    }
    return line;
}

}  // namespace

std::string from_base64(std::string_view text) {
    std::string digits(text.substr(0, text.find('=')));
    std::erase_if(digits, [](char c) { return !is_letter(c) && !is_digit(c) && c != '+' && c != '/'; });
    const std::size_t length = digits.size() * 3 / 4;
    digits.resize((digits.size() + 3) / 4 * 4, 'A');  // OpenSSL takes only whole groups of four
    std::string bytes(digits.size() / 4 * 3, '\0');
    ::EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(digits.data()), static_cast<int>(digits.size()));
    bytes.resize(length);
    return bytes;
}

std::string quoted_printable(std::string_view text) {
    std::string encoded;
    std::size_t column = 0;
    for (std::size_t i = 0; i < text.size(); ++i) {
        if (text.substr(i).starts_with("\r\n")) {
            encoded += "\r\n";
            column = 0;
            ++i;
            continue;
        }
        const char c = text[i];
        const bool is_inner_blank = (c == ' ' || c == '\t') && !text.substr(i + 1).starts_with('\r');
        const bool is_literal = is_inner_blank || (c > ' ' && c < '\x7f' && c != '=');
        const std::string piece =
            is_literal ? std::string(1, c) : fmt::format("={:02X}", static_cast<unsigned char>(c));
        if (column + piece.size() > 75) {
            encoded += "=\r\n";
            column = 0;
        }
        encoded += piece;
        column += piece.size();
    }
    return encoded;
}

std::string encoded_header(std::string_view text) {
    if (text.size() <= 200 && is_ascii(text) && !may_have_encoded_words(text)) return std::string(text);
    std::vector<std::string> words(1);
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        const bool begins_character = (byte & 0xC0U) != 0x80;
        if (begins_character && words.back().size() > 42) words.emplace_back();
        words.back() += is_letter(c) || is_digit(c) ? std::string(1, c) : fmt::format("={:02X}", byte);
    }
    return fmt::format("=?utf-8?q?{}?=", fmt::join(words, "?=\r\n =?utf-8?q?"));
}

bool may_have_encoded_words(std::string_view value) {
    return value.find("=?") != std::string_view::npos;
}

std::string decoded_header(std::string_view value) {
    const std::string line = unfolded_header(value);
    std::string text;
    for (std::string_view rest = line; !rest.empty();) {
        std::optional<EncodedWord> word = encoded_word_at(rest);
        if (!word) {
            const std::string_view plain = rest.substr(0, rest.find("=?", 1));
            text += plain;
            rest.remove_prefix(plain.size());
            continue;
        }
        const std::string_view charset = word->charset;
        std::string bytes;
        do {
            bytes += word->bytes;
            rest.remove_prefix(word->length);
            const std::size_t blank = rest.starts_with(' ') ? 1 : 0;
            word = encoded_word_at(rest.substr(blank));
            if (word) rest.remove_prefix(blank);  // a blank between two words is no part of the text
        } while (word && continues_text_of(*word, charset));
        text += to_utf8(bytes, charset);
    }
    return text;
}

std::string decoded_subject(std::string_view value) {
    constexpr std::size_t max_length = 500;
    std::string subject = decoded_header(value);
    std::size_t length = std::min(subject.size(), max_length);
    while (length > 0 && length < subject.size() && (static_cast<unsigned char>(subject[length]) & 0xC0U) == 0x80)
        --length;
    subject.resize(length);
    return subject;
}

std::string_view header_in(std::string_view headers, std::string_view name) {
    while (!headers.empty()) {
        std::size_t end = headers.find('\n');
        while (end != std::string_view::npos && headers.substr(end + 1, 1).find_first_of(" \t") == 0)
            end = headers.find('\n', end + 1);
        const std::string_view field = headers.substr(0, end);
        const auto colon = field.find(':');
        if (colon != std::string_view::npos && equal_ignoring_case(trim(field.substr(0, colon)), name))
            return trim(field.substr(colon + 1));
        headers.remove_prefix(std::min(field.size() + 1, headers.size()));
    }
    return "";
}

}  // namespace mailweir

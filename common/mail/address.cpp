#include "common/mail/address.hpp"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unicode/bytestream.h>
#include <unicode/idna.h>
#include <unicode/normalizer2.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

// The length of the quoted string, domain literal or comment that the text starts with.
std::size_t enclosed_length(std::string_view text, char opener, char closer) {
    int depth = 1;
    for (std::size_t at = 1; at < text.size(); ++at) {
        if (text[at] == '\\') {
            ++at;
        } else if (text[at] == closer) {
            if (--depth == 0) return at + 1;
        } else if (text[at] == opener) {
            ++depth;
        }
    }
    return text.size();
}

std::string unquoted(std::string_view local) {
    std::string plain;
    bool escaped = false;
    for (const char c : local) {
        if (escaped || (c != '"' && c != '\\')) plain += c;
        escaped = !escaped && c == '\\';
    }
    return plain;
}

// prvs=TAG=alice, prvs=alice=TAG, msprvs1=TAG=alice and btv1==TAG==alice are all alice.
std::string_view without_batv(std::string_view local) {
    const auto is_tag = [](std::string_view text) { return text.size() == 10 && parse_number(text, 16); };
    for (const auto& [scheme, separator] :
         {std::pair<std::string_view, std::string_view>{"prvs=", "="}, {"msprvs1=", "="}, {"btv1==", "=="}}) {
        if (!local.starts_with(scheme)) continue;
        const std::string_view rest = local.substr(scheme.size());
        const auto at = rest.find(separator);
        if (at == std::string_view::npos) break;
        const std::string_view before = rest.substr(0, at);
        const std::string_view after = rest.substr(at + separator.size());
        return is_tag(after) && !is_tag(before) ? before : after;
    }
    return local;
}

// Removes the hashes and times from srs0=HASH=TIME=domain=alice and srs1=HASH=forwarder==HASH=TIME=domain=alice.
std::string without_srs_stamps(std::string_view local) {
    constexpr std::size_t scheme_length = 5;
    const bool second_hop = local.starts_with("srs1");
    if (!(second_hop || local.starts_with("srs0")) || local.find_first_of("=+-") != scheme_length - 1)
        return std::string(local);
    std::vector<std::string_view> fields = split(local.substr(scheme_length), '=');
    // An SRS1 address keeps the first hop's separator: "=" makes an empty field, while "+" and "-" lead that hop's
    // hash.
    if (second_hop && fields.size() > 2 && fields[2].empty()) fields.erase(fields.begin() + 2);
    const std::ptrdiff_t stamps = second_hop ? 4 : 2;
    if (std::ssize(fields) < stamps + 2) return std::string(local);
    const std::string lead = second_hop ? fmt::format("srs1={}", fields[1]) : "srs0";
    return fmt::format("{}={}", lead, fmt::join(fields.begin() + stamps, fields.end(), "="));
}

icu::StringPiece icu_piece(std::string_view text) {
    return {text.data(), static_cast<std::int32_t>(text.size())};
}

// Nontransitional, as in Postfix: "ß" and "ss" are different domains.
std::string punycode(std::string_view domain) {
    UErrorCode status = U_ZERO_ERROR;
    static const std::unique_ptr<const icu::IDNA> idna(
        icu::IDNA::createUTS46Instance(UIDNA_NONTRANSITIONAL_TO_ASCII, status));
    std::string ascii;
    icu::StringByteSink sink(&ascii);
    icu::IDNAInfo info;
    idna->nameToASCII_UTF8(icu_piece(domain), sink, info, status);
    return U_FAILURE(status) != 0 || info.hasErrors() != 0 ? fold_case(domain) : ascii;
}

}  // namespace

std::string mailbox_of(std::string_view path) {
    std::string mailbox;
    while (!path.empty() && path.front() != '>') {
        const char first = path.front();
        std::size_t length = first == '\\' ? std::min<std::size_t>(2, path.size()) : 1;
        if (first == '"') length = enclosed_length(path, '"', '"');
        if (first == '[') length = enclosed_length(path, '[', ']');
        if (first == '(') length = enclosed_length(path, '(', ')');

        if (first == '<' || first == ':')  // what came before was a name or a route
            mailbox.clear();
        else if (first != '(' && first != ' ' && first != '\t' && first != ';' && first != ',')
            mailbox += path.substr(0, length);
        path.remove_prefix(length);
    }
    return mailbox;
}

std::vector<std::string_view> split_addresses(std::string_view list) {
    constexpr std::string_view openers = "\"<([";
    constexpr std::string_view closers = "\">)]";
    std::vector<std::string_view> addresses;
    for (std::size_t at = 0; !list.empty();) {
        if (at < list.size() && list[at] != ',' && list[at] != ';') {
            const std::size_t kind = openers.find(list[at]);
            at += kind == std::string_view::npos ? 1 : enclosed_length(list.substr(at), list[at], closers[kind]);
            continue;
        }
        if (const std::string_view address = trim(list.substr(0, at)); !address.empty()) addresses.push_back(address);
        list.remove_prefix(std::min(std::exchange(at, 0) + 1, list.size()));
    }
    return addresses;
}

std::string_view domain_of(std::string_view address) {
    const auto at = address.rfind('@');
    return at == std::string_view::npos ? std::string_view() : address.substr(at + 1);
}

std::string fold_case(std::string_view text) {
    if (is_ascii(text)) return lower_case(text);
    UErrorCode status = U_ZERO_ERROR;
    std::string folded;
    icu::StringByteSink sink(&folded);
    // It is fetched once, since ThreadSanitizer cannot see ICU's own guard.
    static const icu::Normalizer2* const normalizer = icu::Normalizer2::getNFKCCasefoldInstance(status);
    normalizer->normalizeUTF8(0, icu_piece(text), sink, nullptr, status);
    return U_FAILURE(status) != 0 || folded.empty() ? lower_case(text) : folded;
}

std::string normal_domain(std::string_view domain) {
    std::string normal = is_ascii(domain) ? lower_case(domain) : punycode(domain);
    while (normal.ends_with('.')) normal.pop_back();
    return normal;
}

std::string normal_address(std::string_view mailbox, std::string_view tag_separators) {
    // Most addresses are normal already, and the full treatment would take a tenth of a decision's time.
    const auto is_plain = [](char c) { return (c >= 'a' && c <= 'z') || is_digit(c) || c == '.' || c == '@'; };
    const auto is_used = [&](char separator) { return mailbox.find(separator) != std::string_view::npos; };
    if (std::ranges::all_of(mailbox, is_plain) && !mailbox.ends_with('.') &&
        std::ranges::none_of(tag_separators, is_used))
        return std::string(mailbox);
    const std::string plain = unquoted(mailbox);
    const auto at = plain.rfind('@');
    // BATV and SRS stamps are removed before the tag, as their hashes may hold a tag separator.
    std::string normal = without_srs_stamps(without_batv(fold_case(std::string_view(plain).substr(0, at))));
    normal.resize(std::min(normal.size(), normal.find_first_of(tag_separators, 1)));
    if (at != std::string::npos) normal += '@' + normal_domain(domain_of(plain));
    return normal;
}

bool is_plain_address(const std::string& text) {
    return !text.empty() && printable(text) == text && text.find_first_of(" <>()[]\\,;:\"") == std::string::npos;
}

}  // namespace mailweir

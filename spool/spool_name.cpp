#include "spool/spool_name.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/random.hpp"
#include "common/base/text.hpp"

namespace mailweir {
namespace {

constexpr std::size_t id_time_length = 11;
constexpr std::size_t id_length = 16;

}  // namespace

std::optional<SpoolName> SpoolName::parse(std::string_view text) {
    const std::vector<std::string_view> fields = split(text, '-');
    const auto size = fields.size() < 2 ? std::nullopt : parse_number(fields[1]);
    if (!size || fields[0].size() != id_length) return std::nullopt;
    SpoolName name{std::string(fields[0]), *size};
    for (std::size_t i = 2; i < fields.size(); ++i) {
        const auto key = parse_number(fields[i], 16);
        if (!key) return std::nullopt;
        name.shares.push_back(*key);
    }
    return name;
}

std::string SpoolName::text() const {
    std::string text = fmt::format("{}-{}", id, size);
    for (const ShareId share : shares) text += fmt::format("-{:016x}", share);
    return text;
}

std::string message_id_at(TimePoint time) {
    std::string id = random_token(id_length);
    auto ticks = static_cast<std::uint64_t>(time.time_since_epoch().count());
    for (std::size_t i = id_time_length; i-- > 0; ticks /= token_alphabet.size())
        id[i] = token_alphabet[ticks % token_alphabet.size()];
    return id;
}

std::optional<TimePoint> time_in_message_id(std::string_view id) {
    if (id.size() != id_length || id.find_first_not_of(token_alphabet) != std::string_view::npos) return std::nullopt;
    std::uint64_t ticks = 0;
    for (const char digit : id.substr(0, id_time_length))
        ticks = ticks * token_alphabet.size() + token_alphabet.find(digit);
    return TimePoint(Duration(ticks));
}

}  // namespace mailweir

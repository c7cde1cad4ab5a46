#include "delayq/spool/spool_name.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/hash.hpp"
#include "common/base/random.hpp"
#include "common/base/text.hpp"

namespace mailweir {
namespace {

constexpr std::size_t id_time_length = 11;
constexpr std::size_t id_length = 16;
constexpr std::size_t max_keys_in_name = 12;

}  // namespace

SpoolName SpoolName::of(const Envelope& envelope) {
    SpoolName name{envelope.id, envelope.message.size};
    for (const HeldRecipients& held : envelope.held)
        for (const Hold& hold : held.holds)
            if (!hold.key.empty() && name.keys.size() < max_keys_in_name &&
                std::ranges::count(name.keys, hash64(hold.key)) == 0)
                name.keys.push_back(hash64(hold.key));
    return name;
}

std::optional<SpoolName> SpoolName::parse(std::string_view text) {
    const std::vector<std::string_view> fields = split(text, '-');
    const auto size = fields.size() < 2 ? std::nullopt : parse_number(fields[1]);
    if (!size || fields[0].size() != id_length) return std::nullopt;
    SpoolName name{std::string(fields[0]), *size};
    for (std::size_t i = 2; i < fields.size(); ++i) {
        const auto key = parse_number(fields[i], 16);
        if (!key) return std::nullopt;
        name.keys.push_back(*key);
    }
    return name;
}

std::string SpoolName::text() const {
    std::string text = fmt::format("{}-{}", id, size);
    for (const std::uint64_t key : keys) text += fmt::format("-{:016x}", key);
    return text;
}

std::string message_id_at(TimePoint time) {
    std::string id = random_token(id_length);
    auto ticks = static_cast<std::uint64_t>(time.time_since_epoch().count());
    for (std::size_t i = id_time_length; i-- > 0; ticks /= token_alphabet.size())
        id[i] = token_alphabet[ticks % token_alphabet.size()];
    return id;
}

}  // namespace mailweir

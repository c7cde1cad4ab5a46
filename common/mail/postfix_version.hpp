// PostfixVersion orders the releases of Postfix, so that setup and the milter can tell which features one has.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "common/base/text.hpp"

namespace mailweir {

struct PostfixVersion {
    std::uint64_t major_release = 0;
    std::uint64_t minor_release = 0;

    // Reads $mail_version, such as "3.10.2" or the snapshot "3.12-20260821".
    static std::optional<PostfixVersion> parse(std::string_view text) {
        const std::vector<std::string_view> parts = split(text.substr(0, text.find('-')), '.');
        if (parts.size() < 2) return std::nullopt;
        const auto first = parse_number(parts[0]);
        const auto second = parse_number(parts[1]);
        if (!first || !second) return std::nullopt;
        return PostfixVersion{*first, *second};
    }

    auto operator<=>(const PostfixVersion&) const = default;
};

// An older Postfix ignores smtpd_hide_client_session, even if the site sets it.
constexpr PostfixVersion first_to_hide_clients{3, 10};

}  // namespace mailweir

// A PackedId is a message's ID in sixteen bytes with no allocation, for indexes that hold a million of them.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace mailweir {

class PackedId {
public:
    PackedId() = default;  // sorts before every ID
    explicit PackedId(std::string_view id) {
        if (id.size() > bytes_.size()) throw std::length_error("a message's ID is too long: " + std::string(id));
        std::ranges::copy(id, bytes_.begin());
    }

    // For a caller's text, which may be of any length. What follows its sixteenth byte changes no comparison with an
    // ID.
    static PackedId cut(std::string_view text) { return PackedId(text.substr(0, 16)); }

    [[nodiscard]] bool empty() const { return bytes_[0] == '\0'; }
    [[nodiscard]] std::string text() const { return {bytes_.begin(), std::ranges::find(bytes_, '\0')}; }

    bool operator==(const PackedId&) const = default;
    std::strong_ordering operator<=>(const PackedId& other) const {
        return std::memcmp(bytes_.data(), other.bytes_.data(), bytes_.size()) <=> 0;
    }

private:
    std::array<char, 16> bytes_{};
};

}  // namespace mailweir

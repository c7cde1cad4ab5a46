// A Network is an IPv4 or IPv6 network, or a single address. IPv4 is kept in its IPv4-mapped IPv6 form, so both
// spellings of an address compare equal.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mailweir {

class Network {
public:
    // "192.0.2.1", "192.0.2.0/24", "2001:db8::/32", "[2001:db8::]/32" or "IPv6:2001:db8::1". Host bits are cleared.
    static std::optional<Network> parse(std::string_view text);

    [[nodiscard]] bool is_ipv4() const;
    // Whether all of it is on loopback, or in a range that the Internet does not route.
    [[nodiscard]] bool is_private() const;
    // The length of the prefix, with IPv4 counted in its mapped form: 96 to 128.
    [[nodiscard]] unsigned bits() const { return bits_; }
    // Returns the network with a prefix of that many bits that contains this one, or this one if it is as wide already.
    [[nodiscard]] Network widened(unsigned bits) const;
    // A single address has no "/".
    [[nodiscard]] std::string text() const;

    auto operator<=>(const Network&) const = default;

private:
    std::array<std::uint8_t, 16> bytes_{};
    unsigned bits_ = 128;
};

// Returns false for a host name, even "localhost".
bool is_loopback_address(std::string_view text);

}  // namespace mailweir

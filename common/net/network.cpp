#include "common/net/network.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

constexpr std::array<std::uint8_t, 12> mapped_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr unsigned mapped_bits = 96;

}  // namespace

std::optional<Network> Network::parse(std::string_view text) {
    const auto slash = text.find('/');
    std::string_view host = text.substr(0, slash);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    if (equal_ignoring_case(host.substr(0, 5), "IPv6:")) host.remove_prefix(5);
    const std::string address(host.substr(0, host.find('%')));  // drops a link-local zone

    Network network;
    unsigned implied_bits = 0;
    if (::inet_pton(AF_INET, address.c_str(), &network.bytes_[mapped_prefix.size()]) == 1) {
        std::ranges::copy(mapped_prefix, network.bytes_.begin());
        implied_bits = mapped_bits;
    } else if (::inet_pton(AF_INET6, address.c_str(), network.bytes_.data()) != 1) {
        return std::nullopt;
    }
    if (slash == std::string_view::npos) return network;
    const auto length = parse_number(text.substr(slash + 1));
    if (!length || *length > network.bits_ - implied_bits) return std::nullopt;
    return network.widened(implied_bits + static_cast<unsigned>(*length));
}

bool Network::is_ipv4() const {
    return std::equal(mapped_prefix.begin(), mapped_prefix.end(), bytes_.begin());
}

bool Network::is_private() const {
    static const std::array ranges{parse("127.0.0.0/8"),    parse("10.0.0.0/8"), parse("172.16.0.0/12"),
                                   parse("192.168.0.0/16"), parse("::1"),        parse("fc00::/7"),
                                   parse("fe80::/10")};
    return std::ranges::any_of(ranges, [this](const auto& range) { return range && widened(range->bits()) == range; });
}

Network Network::widened(unsigned bits) const {
    Network wide = *this;
    wide.bits_ = std::min(bits, bits_);
    unsigned left = wide.bits_;
    for (std::uint8_t& byte : wide.bytes_) {
        const unsigned kept = std::min(left, 8U);
        byte &= static_cast<std::uint8_t>(0xff00U >> kept);
        left -= kept;
    }
    return wide;
}

std::string Network::text() const {
    std::array<char, INET6_ADDRSTRLEN> buffer{};
    const bool ipv4 = is_ipv4();
    std::string text = ::inet_ntop(ipv4 ? AF_INET : AF_INET6, &bytes_.at(ipv4 ? mapped_prefix.size() : 0),
                                   buffer.data(), buffer.size());
    if (bits_ < 128) text += '/' + std::to_string(ipv4 ? bits_ - mapped_bits : bits_);
    return text;
}

bool is_loopback_address(std::string_view text) {
    constexpr unsigned bits_of_ipv4_loopback = 96 + 8;
    const auto address = Network::parse(text);
    return address && (address == Network::parse("::1") ||
                       address->widened(bits_of_ipv4_loopback) == Network::parse("127.0.0.0/8"));
}

}  // namespace mailweir

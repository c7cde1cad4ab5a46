#include "config/sections/metrics_reader.hpp"

#include "common/base/text.hpp"
#include "common/net/network.hpp"
#include "config/keys.hpp"

namespace mailweir {

std::optional<Endpoint> read_metrics_address(const Table& file) {
    const auto value = file.table("metrics", keys_of("metrics"))["listen"];
    return value ? std::optional(read_listen_address(*value)) : std::nullopt;
}

Endpoint read_listen_address(const Value& value) {
    const std::string text = value.text_or_number("text in quotes");
    const std::string wrong = in_quotes(text) + R"( is not an IP address and a port, such as "127.0.0.1:9725")";
    try {
        if (Endpoint address = Endpoint::parse(text, "/"); Network::parse(address.host)) return address;
        throw BadValue(wrong);
    } catch (const BadValue&) {
        value.fail(wrong);
    }
}

}  // namespace mailweir

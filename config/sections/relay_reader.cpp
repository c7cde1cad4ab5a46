#include "config/sections/relay_reader.hpp"

#include <algorithm>

#include "common/base/text.hpp"
#include "config/keys.hpp"
#include "config/rules/rule_reader.hpp"

namespace mailweir {
namespace {

std::optional<RelayLogin> read_relay_login(const Table& table) {
    const auto user = table["user"];
    const auto password_file = table["password_file"];
    if (!user && !password_file) return std::nullopt;
    if (!user) password_file->fail("it needs a user");
    if (!password_file) user->fail("it needs a password_file");
    if (user->text().empty()) user->fail("it is empty");
    return RelayLogin{user->text(), password_file->secret_in_file()};
}

std::optional<RelayTls> read_relay_tls(const Table& table, const Endpoint& address) {
    enum class Mode : std::uint8_t { none, starttls, implicit };
    const auto tls = table["tls"];
    const Mode mode =
        tls ? tls->choice<Mode>({{"none", Mode::none}, {"starttls", Mode::starttls}, {"implicit", Mode::implicit}})
            : Mode::none;
    if (mode == Mode::none) {
        for (const std::string_view key : {"user", "password_file", "ca_file", "tls_name"})
            if (const auto value = table[key]) value->fail(R"(it needs tls = "starttls" or "implicit")");
        return std::nullopt;
    }
    std::string name = address.host;
    if (const auto value = table["tls_name"]) {
        name = value->text();
        if (!is_word(name, ".-_:") || name.starts_with('.')) value->fail("it is not a host's name or address");
    }
    if (name.empty()) tls->fail("on a Unix socket it needs tls_name, the name in the relay's certificate");
    const auto ca_file = table["ca_file"];
    const TlsTrust trust = ca_file.value_or(*tls).with_location(
        [&] { return TlsTrust(ca_file ? ca_file->path_from(ca_file->text()) : Path()); });
    return RelayTls{mode == Mode::implicit, name, trust, read_relay_login(table)};
}

Relay read_relay(const Value& whole) {
    const Table table = whole.table(keys_of("relay"));
    Relay relay;
    if (const auto value = table["name"]) relay.name = read_name(*value);
    if (const auto value = table["address"]) relay.address = value->endpoint();
    if (const auto value = table["connections"]) relay.connections = static_cast<unsigned>(value->number(1, 100));
    if (const auto value = table["connections_per_key"])
        relay.connections_per_key = static_cast<unsigned>(value->number(1, relay.connections));
    if (const auto value = table["keep_order"]) {
        relay.keep_order = value->flag();
        if (!relay.keep_order && relay.key_connections() == 1)
            value->fail("with one connection for each key, mail keeps its order anyway");
    }
    if (const auto value = table["timeout"])
        relay.timeout = value->duration(std::chrono::seconds(1), std::chrono::hours(1));
    relay.tls = read_relay_tls(table, relay.address);
    // After XCLIENT, another host would judge the mail by its first client, whom it has no reason to relay for.
    relay.xclient = !relay.tls;
    if (const auto value = table["xclient"]) {
        relay.xclient = value->flag();
        if (relay.xclient && table["user"]) value->fail("XCLIENT would undo the login; remove it or user");
    }
    return relay;
}

}  // namespace

std::vector<Relay> read_relays(const Table& file) {
    std::vector<Relay> relays;
    for (const Value& whole : file.tables("relay")) {
        Relay relay = read_relay(whole);
        if (std::ranges::count(relays, relay.name, &Relay::name) > 0)
            whole.fail("an earlier one is also named " + relay.name);
        relays.push_back(std::move(relay));
    }
    if (relays.empty()) relays.emplace_back();
    return relays;
}

}  // namespace mailweir

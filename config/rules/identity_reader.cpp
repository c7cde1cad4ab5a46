#include "config/rules/identity_reader.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "config/keys.hpp"
#include "config/rules/condition_reader.hpp"

namespace mailweir {
namespace {

constexpr std::string_view open_to_outsiders = "would let outsiders name any login";

// A public network of this size may be the site's own hosts. A wider one has other people's too.
bool is_few_hosts(const Pattern& client) {
    constexpr unsigned bits_of_ipv4_24 = 96 + 24;
    const std::optional<Network>& network = client.network;
    return network && (network->is_private() || network->bits() >= (network->is_ipv4() ? bits_of_ipv4_24 : 48));
}

// These are the standard ports, and the names that the MTAs give them. Postfix's default name is the host's.
bool is_public_listener(const std::string& listener) {
    static const std::set<std::string> usual{"25",    "465",        "587",         "2525",       "smtp",
                                             "smtps", "submission", "submissions", "originating"};
    return usual.contains(listener) || listener.starts_with("mta") || listener.starts_with("msa") ||
           listener.starts_with("msp") || listener.find('.') != std::string::npos;
}

// All fields of `when` must match, so one that keeps outsiders out is enough.
void require_trusted_origin(const Value& value, const Condition& when) {
    if (when.local == true) return;
    const std::vector<Pattern> clients = when.client.value_or(PatternList()).patterns();
    const std::set<std::string> listeners = when.listener.value_or(std::set<std::string>());
    const auto wide = std::ranges::find_if_not(clients, is_few_hosts);
    const auto open = std::ranges::find_if(listeners, is_public_listener);
    if ((when.client && wide == clients.end()) || (when.listener && open == listeners.end())) return;
    if (wide != clients.end())
        value.fail(fmt::format("the client {} {}: name your own hosts, or a public network of at most /24 or /48",
                               wide->text(), open_to_outsiders));
    if (open != listeners.end())
        value.fail(fmt::format("the listener {} {}: name the client too, or use a port that only it can reach", *open,
                               open_to_outsiders));
    value.fail(fmt::format("it {}: say who is trusted, with client, listener or local = true", open_to_outsiders));
}

// An identity is settled once for the whole message, before any store or source is asked.
Condition read_identity_condition(const Value& value, const AddressOptions& options, ListReader& lists) {
    std::ignore = value.table({"client", "listener", "local", "sender", "bounce", "header", "missing"});
    Condition condition = read_condition(value, options, lists);
    if (!condition.sources().empty())
        value.fail(R"(an identity cannot read a source: use a list such as "file:hosts")");
    return condition;
}

KeyField read_origin_of_value(const Value& value, bool may_be_sender) {
    const std::string text = lower_case(trim(value.text()));
    if (!text.starts_with("header:") && !(may_be_sender && text == "sender"))
        value.fail(fmt::format(R"({} is not {}"header:NAME")", in_quotes(value.text()),
                               may_be_sender ? R"("sender" or )" : ""));
    return value.with_location([&] { return KeyField::parse(text); });
}

Identity read_identity(const Value& value, const AddressOptions& options, ListReader& lists) {
    const Table table = value.table(keys_of("identity"));
    const auto when = table["when"];
    const auto login_from = table["login_from"];
    if (!when) value.fail(R"(it needs a when that says who is trusted, such as { client = ["127.0.0.1"] })");
    if (!login_from) value.fail(R"(it needs login_from: "sender" or "header:NAME")");
    Identity identity{.when = read_identity_condition(*when, options, lists),
                      .login_from = read_origin_of_value(*login_from, true)};
    require_trusted_origin(*when, identity.when);
    if (const auto exempt = table["exempt"]) identity.exempt = read_identity_condition(*exempt, options, lists);
    if (const auto client_from = table["client_from"]) identity.client_from = read_origin_of_value(*client_from, false);
    return identity;
}

}  // namespace

std::vector<Identity> read_identities(const Table& file, const AddressOptions& options, ListReader& lists) {
    std::vector<Identity> identities;
    for (const Value& value : file.tables("identity")) identities.push_back(read_identity(value, options, lists));
    return identities;
}

}  // namespace mailweir

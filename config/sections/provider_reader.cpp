#include "config/sections/provider_reader.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/net/network.hpp"
#include "config/keys.hpp"
#include "limiter/model/foreign_syntax.hpp"

namespace mailweir {
namespace {

std::string provider_named(const Value& place, std::string_view text) {
    const std::string name = normal_domain(without_invisibles(text));
    if (!is_word(name, ".-_") || name.starts_with('.') || name.find('.') == std::string::npos)
        place.fail(in_quotes(text) + R"( is not the domain of a provider's MX hosts, such as "google.com")");
    return is_part_of_provider(name) ? name : provider_of(name, {});
}

// Returns the providers that a rule names in its conditions, or in the keys of its overrides.
std::vector<std::string> providers_named_in(const Value& rule) {
    const auto table_of = [](const std::optional<Value>& value) {
        return Table(value && value->is_table() ? value->entries() : std::vector<Value>());
    };
    const Table table = table_of(rule);
    std::vector<std::string> names;
    for (const char* condition : {"when", "exempt"})
        if (const auto list = table_of(table[condition])["provider"])
            for (const Value& item : list->list()) names.push_back(item.text());
    const auto per = table["per"];
    const auto overrides = table["override"];
    for (const Value& entry : overrides && overrides->is_table() ? overrides->entries() : std::vector<Value>()) {
        if (per && per->list().size() == 1 && per->list().front().is_word("provider")) names.push_back(entry.name());
        for (const std::string_view part : split(entry.name(), ','))
            if (part.starts_with("provider:")) names.emplace_back(part.substr(part.find(':') + 1));
    }
    return names;
}

Endpoint read_name_server(const Value& value) {
    constexpr std::uint16_t dns_port = 53;
    const auto is_address = [](const std::string& text) {
        return Network::parse(text) && text.find('/') == std::string::npos;
    };
    const std::string text = value.text();
    if (is_address(text)) return {.host = text, .port = dns_port};
    const std::string wrong = in_quotes(text) + R"( is not an IP address, such as "127.0.0.1" or "127.0.0.1:5353")";
    try {
        if (Endpoint server = Endpoint::parse(text, "/"); is_address(server.host)) return server;
        throw BadValue(wrong);
    } catch (const BadValue&) {
        value.fail(wrong);
    }
}

maillog::ReplyTable read_replies(const Table& feedback) {
    std::vector<std::string_view> keys;
    for (const maillog::ReplyKindInfo& info : maillog::reply_kinds)
        if (info.may_be_set) keys.push_back(info.name);
    const Table table = feedback.table("replies", keys);
    maillog::ReplyTable replies;
    for (const std::string_view key : keys) {
        const auto list = table[key];
        for (const Value& item : list ? list->list() : std::vector<Value>()) {
            const std::string glob = lower_case(without_invisibles(item.text()));
            if (is_between_slashes(glob) || glob.starts_with(".*") || glob.starts_with('^'))
                item.fail(in_quotes(glob) +
                          " is a regular expression, which mailweir does not read: use a glob, such as *too fast*");
            if (glob.find('@') != std::string::npos)
                item.fail("addresses are taken out of a reply before it is compared");
            if (glob.empty() || (!is_digit(glob.front()) && glob.find_first_of("*?[") != 0))
                item.fail(fmt::format("it must match the whole reply, which begins with a code: write {}",
                                      in_quotes('*' + glob + '*')));
            replies.add(glob, key);
        }
    }
    return replies;
}

}  // namespace

ProviderNames read_provider_names(const Table& file) {
    const auto table = file["providers"];
    const std::vector<Value> entries = table ? table->entries() : std::vector<Value>();
    ProviderNames names;
    for (const Value& entry : entries) {
        if (entry.is_table()) entry.fail(R"(put the provider's name in quotes, as in "example.net" = ["example.org"])");
        const std::string provider = provider_named(entry, entry.name());
        for (const Value& item : entry.list()) {
            const std::string name = provider_named(item, item.text());
            if (name != provider && names.try_emplace(name, provider).first->second != provider)
                item.fail(fmt::format("{} is a name of {} already", name, names.at(name)));
        }
    }
    for (const Value& entry : entries)
        if (const auto other = names.find(provider_named(entry, entry.name())); other != names.end())
            entry.fail(fmt::format("it is itself a name of {}, so list its names there", other->second));

    // A part of a provider that is named anywhere is a provider of its own.
    std::vector<std::string> named;
    for (const Value& rule : file.tables("rule"))
        std::ranges::move(providers_named_in(rule), std::back_inserter(named));
    for (const Value& entry : entries) named.push_back(entry.name());
    for (const std::string& text : named)
        if (const std::string name = normal_domain(without_invisibles(text));
            is_word(name, ".-_") && !name.starts_with('.') && is_part_of_provider(name))
            names.try_emplace(name, name);
    return names;
}

DnsSettings read_dns(const Table& file) {
    const Table table = file.table("dns", keys_of("dns"));
    DnsSettings settings;
    if (const auto list = table["servers"]) {
        for (const Value& item : list->list()) settings.servers.push_back(read_name_server(item));
        if (settings.servers.empty()) list->fail("it is empty; for the system's servers, leave it out");
    }
    // Postfix gives a milter 30 s for RCPT.
    if (const auto value = table["timeout"])
        settings.timeout = value->duration(std::chrono::milliseconds(10), std::chrono::seconds(20));
    if (const auto value = table["min_ttl"])
        settings.min_ttl = value->duration(std::chrono::seconds(1), std::chrono::days(30));
    settings.max_ttl = std::max(settings.max_ttl, settings.min_ttl);
    if (const auto value = table["max_ttl"])
        settings.max_ttl =
            value->duration(table["min_ttl"] ? settings.min_ttl : std::chrono::seconds(1), std::chrono::days(30));
    settings.min_ttl = std::min(settings.min_ttl, settings.max_ttl);
    if (const auto value = table["cache_size"]) settings.cache_size = value->number(1, 10'000'000);
    return settings;
}

std::optional<FeedbackSettings> read_feedback(const Table& file) {
    const auto whole = file["feedback"];
    if (!whole) return std::nullopt;
    const Table table = whole->table(keys_of("feedback"));
    const auto log = table["log"];
    if (!log || log->text().empty()) whole->fail(R"(it needs a log, such as "/var/log/mail.log" or "journal")");
    FeedbackSettings settings{.replies = read_replies(table)};
    if (!log->is_word("journal")) settings.file = std::filesystem::absolute(log->path_from(log->text()));
    if (const auto value = table["reports"]) settings.reads_reports = value->flag();
    if (const auto value = table["quiet_after"]) settings.quiet_after = value->duration(std::chrono::seconds(1));
    return settings;
}

}  // namespace mailweir

#include "config/sections/source_reader.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/net/network.hpp"
#include "config/keys.hpp"
#include "config/rules/rule_reader.hpp"
#include "sources/table.hpp"

namespace mailweir {
namespace {

// Removes the text from the separator on, and returns what followed that.
std::string_view cut_from(std::string_view& text, std::size_t separator) {
    const std::string_view tail = separator == std::string_view::npos ? "" : text.substr(separator + 1);
    text = text.substr(0, separator);
    return tail;
}

// Reads "[USER@]HOST[:PORT][/DATABASE][?socket=PATH]". An error never quotes it, as it may hold a password.
void read_server(const Value& value, std::string_view rest, SourceSettings& source) {
    if (const auto at = rest.rfind('@'); at != std::string_view::npos) {
        if (rest.find(':') < at) value.fail("a password does not belong in the URL: put it in a password_file");
        source.user = from_percent_escapes(rest.substr(0, at));
        rest.remove_prefix(at + 1);
    }
    const std::string_view option = cut_from(rest, rest.find('?'));
    if (!option.empty() && (!option.starts_with("socket=/") || option.find('&') != std::string_view::npos))
        value.fail("the only option in the URL is ?socket=/PATH; TLS has the keys tls and ca_file");
    source.path = from_percent_escapes(option.substr(option.find('=') + 1));
    source.database = from_percent_escapes(cut_from(rest, rest.find('/')));
    if (const auto colon = rest.rfind(':'); colon != std::string_view::npos && !rest.ends_with(']')) {
        const auto port = parse_number(cut_from(rest, colon));
        if (!port || *port == 0 || *port > UINT16_MAX) value.fail("its port is not a number from 1 to 65535");
        source.port = static_cast<unsigned>(*port);
    }
    source.host = rest.starts_with('[') ? rest.substr(1, rest.size() - 2) : rest;
    if (source.host.empty() && source.path.empty()) value.fail("it names no host");
}

// Returns the scheme in lower case, and all that follows its "://".
std::pair<std::string, std::string> split_url(const Value& value) {
    const std::string url = value.text();
    const auto mark = url.find("://");
    if (mark == std::string::npos) return {};
    return {lower_case(url.substr(0, mark)), url.substr(mark + 3)};
}

void read_sql(const Value& value, const Table& table, SourceSettings& source) {
    const auto [scheme, rest] = split_url(value);
    source.location = scheme + "://" + rest;
    if (scheme == "sqlite") {
        source.kind = SourceKind::sqlite;
        source.path = value.path_from(rest);
    } else if (scheme == "mysql" || scheme == "mariadb" || scheme == "postgresql" || scheme == "postgres") {
        source.kind = scheme.starts_with('m') ? SourceKind::mysql : SourceKind::postgresql;
        read_server(value, rest, source);
    } else {
        value.fail("it must begin with mysql://, postgresql:// or sqlite://");
    }
    const auto query = table["query"];
    if (!query || query->text().empty()) value.fail("it needs a query");
    source.query = query->text();
}

void read_attributes(const Value& value, SourceSettings& source) {
    for (const Value& item : value.is_table() ? value.entries() : value.list()) {
        // The first of a list is the key's, and the others must have their columns' names.
        const std::string heading = value.is_table() ? item.name() : item.text();
        const std::string column = !value.is_table() && source.attributes.empty() ? "key" : column_named(heading);
        if (column.empty())
            item.fail(in_quotes(heading) + R"( is not key or a limit; write { key = "mail", count = "ATTRIBUTE" })");
        if (!source.attributes.emplace(column, item.text()).second) item.fail(column + " is named twice");
    }
    if (!source.attributes.contains("key")) value.fail(R"(it needs one for the key, as in { key = "mail" })");
}

void read_directory(const Value& value, const Table& table, SourceSettings& source) {
    const auto [scheme, rest] = split_url(value);
    if (scheme != "ldap" && scheme != "ldaps") value.fail("it must begin with ldaps:// or ldap://");
    source.kind = SourceKind::ldap;
    source.location = scheme + "://" + rest;
    read_server(value, rest, source);
    if (!source.user.empty() || !source.database.empty() || !source.path.empty())
        value.fail("it is only for the host and the port; the keys bind_dn and base have the rest");
    const auto base = table["base"];
    const auto attributes = table["attributes"];
    if (!base || !attributes) value.fail("it needs a base and attributes");
    source.base = base->text();
    read_attributes(*attributes, source);
    const auto filter = table["filter"];
    source.query = filter ? filter->text() : fmt::format("({}=*)", source.attributes.at("key"));
    if (const auto bind_dn = table["bind_dn"]) source.user = bind_dn->text();
    // A name without a password would bind anonymously, and see less.
    if (source.user.empty() == table["password_file"].has_value()) value.fail("bind_dn and password_file go together");
}

void read_security(const Table& table, SourceSettings& source) {
    if (const auto value = table["password_file"]) source.password = value->secret_in_file();
    const bool is_ldaps = source.location.starts_with("ldaps:");
    const bool is_local = !source.path.empty() || source.host == "localhost" || is_loopback_address(source.host);
    const auto ca_file = table["ca_file"];
    source.tls = is_ldaps || !is_local || ca_file;
    if (const auto value = table["tls"]) {
        source.tls = value->flag();
        if (!source.tls && (is_ldaps || ca_file)) value->fail("ldaps:// and ca_file are for TLS");
    }
    if (source.tls && !source.path.empty()) table.forbid({"tls", "ca_file"}, "a socket has no TLS");
    if (!ca_file) return;
    source.ca_file = ca_file->path_from(ca_file->text());
    ca_file->with_location([&] { read_text_file(source.ca_file); });
}

SourceSettings read_source(const Value& whole) {
    const Table table = whole.table(keys_of("source"));
    const auto name = table["name"];
    if (!name) whole.fail("it needs a name");
    SourceSettings source{.name = read_name(*name)};
    // Its copy is a file of that name.
    if (source.name.starts_with('.') || source.name.ends_with(".new"))
        name->fail(R"(it may not begin with "." or end in ".new")");
    const auto file = table["file"];
    const auto sql = table["sql"];
    const auto ldap = table["ldap"];
    if (std::ranges::count(std::array{file.has_value(), sql.has_value(), ldap.has_value()}, true) != 1)
        whole.fail(source.name + " needs just one of file, sql and ldap");
    if (file) source.location = source.path = file->path_from(file->text());
    if (sql) read_sql(*sql, table, source);
    if (ldap) read_directory(*ldap, table, source);

    if (!sql) table.forbid({"query"}, "it is only for sql");
    if (!ldap) table.forbid({"base", "filter", "attributes", "bind_dn"}, "it is only for ldap");
    if (file || source.kind == SourceKind::sqlite)
        table.forbid({"password_file", "tls", "ca_file"}, "it is only for a server");
    else
        read_security(table, source);
    if (const auto value = table["refresh"])
        source.refresh = value->duration(std::chrono::seconds(1), std::chrono::days(366));
    if (const auto value = table["timeout"])
        source.timeout = value->duration(std::chrono::seconds(1), std::chrono::minutes(10));
    if (const auto value = table["allow_empty"]) source.allow_empty = value->flag();
    return source;
}

}  // namespace

std::vector<SourceSettings> read_sources(const Table& file) {
    std::vector<SourceSettings> sources;
    for (const Value& value : file.tables("source")) {
        SourceSettings source = read_source(value);
        if (std::ranges::any_of(sources,
                                [&](const auto& earlier) { return equal_ignoring_case(earlier.name, source.name); }))
            value.fail("an earlier one is also named " + source.name);
        sources.push_back(std::move(source));
    }
    return sources;
}

}  // namespace mailweir

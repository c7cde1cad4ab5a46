#include "config/sections/web_reader.hpp"

#include "common/base/text.hpp"
#include "common/net/network.hpp"
#include "config/keys.hpp"
#include "config/sections/metrics_reader.hpp"

namespace mailweir {
namespace {

void read_retention(const Table& table, Retention& retention) {
    constexpr Bytes least_size = 1U << 20U;
    if (const auto value = table["max_age"]) retention.max_age = value->duration(std::chrono::seconds(1));
    if (const auto value = table["max_size"]) retention.max_size = value->size(least_size);
}

// Any program on this host can reach the port and send the header, so the proxy has to show a secret too.
void read_single_sign_on(const Table& table, WebSettings& settings) {
    const auto header = table["user_header"];
    const auto secret = table["proxy_secret_file"];
    if (secret && !header) secret->fail("it is only for a user_header");
    if (!header) return;
    if (!is_word(header->text(), "-")) header->fail(R"(it is not a header's name, such as "X-Remote-User")");
    if (!settings.proxy) header->fail("only a proxy may say who calls: set proxy = true");
    if (!secret) header->fail("it needs a proxy_secret_file, with what the proxy sends as X-Proxy-Secret");
    settings.user_header = lower_case(header->text());
    settings.proxy_secret_file = secret->path_from(secret->text());
}

}  // namespace

std::optional<WebSettings> read_web(const Table& file) {
    const Table table = file.table("web", keys_of("web"));
    const auto listen = table["listen"];
    if (!listen) {
        table.forbid({"cert_file", "key_file", "proxy", "path", "user_header", "proxy_secret_file"},
                     R"([web] needs a listen, such as "127.0.0.1:9726")");
        return std::nullopt;
    }
    WebSettings settings{read_listen_address(*listen)};
    if (const auto value = table["cert_file"]) settings.key_file = settings.cert_file = value->path_from(value->text());
    if (const auto value = table["key_file"]) {
        if (settings.cert_file.empty()) value->fail("it needs a cert_file");
        settings.key_file = value->path_from(value->text());
    }
    if (const auto value = table["proxy"]) settings.proxy = value->flag();
    read_single_sign_on(table, settings);
    if (const auto value = table["path"]) {
        std::string& path = settings.path = value->text();
        if (!path.starts_with('/') || !is_word(path, "/-_") || path.find("//") != std::string::npos ||
            (path + '/').starts_with("/api/"))
            value->fail(R"(it is not a path such as "/mailweir")");
        if (path.ends_with('/')) path.pop_back();
    }
    if (!settings.is_secure() && !is_loopback_address(settings.listen.host))
        listen->fail(
            "passwords would cross the network in the clear: set cert_file and key_file, or proxy = true if a proxy "
            "with TLS is in front");
    return settings;
}

HistorySettings read_history(const Table& file) {
    HistorySettings settings;
    const Table history = file.table("history", keys_of("history"));
    if (const auto value = history["enabled"]) settings.enabled = value->flag();
    read_retention(history, settings.history);
    if (const auto value = history["passed"]) settings.keeps_passed = value->flag() && settings.enabled;
    if (const auto value = history["passed_max_age"])
        settings.passed_max_age = value->duration(std::chrono::seconds(1));
    read_retention(file.table("audit", keys_of("audit")), settings.audit);
    return settings;
}

}  // namespace mailweir

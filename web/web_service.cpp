#include "web/web_service.hpp"

#include <sysexits.h>

#include <fmt/format.h>

#include "common/base/hash.hpp"
#include "web/api.hpp"
#include "web/console_files.hpp"

namespace mailweir {
namespace {

HttpResponse console_file(const IncomingRequest& request, std::string_view name) {
    static const std::map<std::string, std::string> types{
        {".html", "text/html"}, {".css", "text/css"}, {".js", "text/javascript"}, {".svg", "image/svg+xml"}};
    const auto file = console_files().find(name.empty() ? "index.html" : name);
    if (file == console_files().end()) return {404, "there is no such page\n"};
    if (request.method != "GET" && request.method != "HEAD") return {405, "use GET\n"};
    const std::string tag = fmt::format(R"("{:016x}")", hash64(file->second));
    const bool is_cached = request.header("if-none-match").find(tag) != std::string::npos;
    return {is_cached ? 304U : 200U,
            std::string(file->second),
            types.at(Path(file->first).extension()) + "; charset=utf-8",
            {{"ETag", tag}, {"Cache-Control", "no-cache"}}};
}

HttpResponse answer_under_path(const IncomingRequest& request, Api& api, const WebSettings& settings,
                               const SiteFacts& site) {
    constexpr std::string_view api_path = "/api/v1/";
    std::string_view path = request.path;
    // The console's links are relative to its folder.
    if (!settings.path.empty() && path == settings.path)
        return {.status = 308, .headers = {{"Location", settings.path + '/'}}};
    // A proxy may or may not have taken the path off.
    if (path.starts_with(settings.path + '/')) path.remove_prefix(settings.path.size());
    if (path.starts_with(api_path)) return api.answer({request, settings}, path.substr(api_path.size()), site);
    return console_file(request, path.substr(std::min<std::size_t>(path.size(), 1)));
}

HttpResponse with_safe_headers(HttpResponse response) {
    response.headers.insert({{"Content-Security-Policy",
                              "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src "
                              "'self'; base-uri 'none'; "
                              "form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
                             {"X-Content-Type-Options", "nosniff"},
                             {"Referrer-Policy", "no-referrer"},
                             {"Cross-Origin-Resource-Policy", "same-origin"},
                             {"Cross-Origin-Opener-Policy", "same-origin"},
                             {"Cache-Control", "no-store"}});
    return response;
}

}  // namespace

WebService::WebService(const StateDir& state, std::string version)
    : version_(std::move(version)), api_(std::make_unique<Api>(state)) {}

WebService::~WebService() = default;

void WebService::configure(const Config& config) {
    if (!config.web) {
        server_.reset();
        start_ = nullptr;
        return;
    }
    HttpServer::Options options{.address = config.web->listen, .max_clients = 256, .workers = 16, .keeps_alive = true};
    WebSettings settings = *config.web;
    try {
        settings.proxy_secret = settings.read_proxy_secret();
        if (!config.web->cert_file.empty()) options.tls.emplace(config.web->cert_file, config.web->key_file);
    } catch (const BadValue& error) {
        throw Failure(EX_CONFIG, std::string("[web]: ") + error.what());
    }
    SiteFacts site{config.hostname, version_, config.store.redis.has_value(), config.store.shares_queue};
    std::ranges::transform(config.rules.list, std::back_inserter(site.rules), describe_rule);
    const HttpServer::Handler handler = [this, settings, site](const IncomingRequest& request) {
        return with_safe_headers(answer_under_path(request, *api_, settings, site));
    };
    const auto start = [options, handler] { return std::make_unique<HttpServer>(options, handler, Log("web")); };

    server_.reset();  // it may have the same port
    try {
        server_ = start();
        start_ = start;
    } catch (const StreamError& error) {
        if (start_) server_ = start_();
        throw Failure(EX_OSERR, error.what());
    }
}

}  // namespace mailweir

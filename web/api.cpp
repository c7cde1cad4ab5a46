#include "web/api.hpp"

#include <sysexits.h>

#include <fmt/format.h>

#include "admin/access/credential_admin.hpp"
#include "common/base/text.hpp"
#include "common/net/network.hpp"

namespace mailweir {
namespace {

constexpr std::string_view cookie_lead = "mailweir_session=";

HttpResponse refusal(unsigned status, std::string_view why) {
    HttpResponse response = json_response({{"error", why}}, status);
    if (status == 401) response.headers["WWW-Authenticate"] = "Bearer";
    if (status == 429) response.headers["Retry-After"] = "60";
    return response;
}

unsigned status_for(const Failure& failure) {
    switch (failure.exit_code()) {
    case EX_USAGE: return 400;
    case EX_NOPERM: return 403;
    case EX_NOINPUT: return 404;
    case EX_UNAVAILABLE:
    case EX_TEMPFAIL:
    case EX_PROTOCOL: return 503;
    default: return 500;
    }
}

// A proxy appends the address that it sees to whatever the client has claimed.
std::string client_address(const IncomingRequest& request, const WebSettings& settings) {
    const std::string forwarded = settings.proxy ? request.header("x-forwarded-for") : "";
    const auto last = Network::parse(trim(std::string_view(forwarded).substr(forwarded.rfind(',') + 1)));
    return last ? last->text() : request.peer;
}

std::string session_secret_in(const IncomingRequest& request) {
    const std::string cookies = request.header("cookie");
    for (const std::string_view cookie : split(cookies, ';'))
        if (trim(cookie).starts_with(cookie_lead)) return std::string(trim(cookie).substr(cookie_lead.size()));
    return "";
}

// Without a Path, the cookie is for the folder of the URL that set it, wherever a proxy has put that.
std::string session_cookie(std::string_view secret, const WebSettings& settings) {
    return fmt::format("{}{}; HttpOnly; SameSite=Strict{}{}", cookie_lead, secret,
                       settings.is_secure() ? "; Secure" : "", secret.empty() ? "; Max-Age=0" : "");
}

struct SessionAnswer {
    Credential credential;
    std::string csrf;
    SiteFacts site;
};

void describe(const SessionAnswer& session, JsonFields& fields) {
    describe(session.credential, fields);
    fields.set_name("Session");
    fields.add("csrf", null_if_empty(session.csrf), "For X-CSRF-Token; null with a token");
    fields.add("host", session.site.host);
    fields.add("version", session.site.version);
    fields.add("shared_counters", session.site.shares_counters);
    fields.add("shared_queue", session.site.shares_queue);
}

struct EmptyAnswer {};

void describe(EmptyAnswer /*answer*/, JsonFields& /*fields*/) {}

HttpResponse session_response(const Credential& credential, const std::string& csrf, const SiteFacts& site) {
    return json_response(json_of(SessionAnswer{credential, csrf, site}));
}

std::vector<Argument> sign_in_arguments() {
    return {{.name = "name", .help = "The account's", .is_required = true},
            {.name = "password", .help = "The account's", .is_required = true}};
}

// Returns the value of each "{NAME}", if the path matches.
std::optional<ValuesByName> match_path(std::string_view pattern, std::string_view path) {
    ValuesByName values;
    for (auto open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{')) {
        if (!path.starts_with(pattern.substr(0, open))) return std::nullopt;
        path.remove_prefix(open);
        const std::string name(pattern.substr(open + 1, pattern.find('}') - open - 1));
        pattern.remove_prefix(open + name.size() + 2);
        const std::string_view value = pattern.empty() ? path : path.substr(0, path.find('/'));
        if (trim(values[name].emplace_back(from_percent_escapes(value))).empty()) return std::nullopt;
        path.remove_prefix(value.size());
    }
    return pattern == path ? std::optional(values) : std::nullopt;
}

// Why a process or a store is down names the server's paths and hosts, which are no customer's concern.
HttpResponse handled(const Route& route, const ApiCall& call) {
    try {
        if (route.needs_whole_site) call.admin.require_whole_site();
        return route.handle(call);
    } catch (const Failure& failure) {
        if (status_for(failure) != 503 || call.caller.scope.is_whole_site()) throw;
        return refusal(503, "a part of mailweir is not available: try again, or tell the postmaster");
    }
}

}  // namespace

std::vector<Route> all_routes() {
    std::vector<Route> routes;
    // Api answers these three itself, since they need the request's cookie.
    add_raw_route<SessionAnswer>(
        routes,
        {"POST", "session", "signIn", "Sign in, and get the cookie", sign_in_arguments(), std::nullopt, false, {429}},
        {});
    add_raw_route<SessionAnswer>(routes, {"GET", "session", "getSession", "Who calls, and which node answers"}, {});
    add_raw_route<EmptyAnswer>(routes, {"DELETE", "session", "signOut", "Sign out; a token stays valid"}, {});
    add_site_routes(routes);
    add_queue_routes(routes);
    add_key_routes(routes);
    return routes;
}

Api::Api(StateDir state) : state_(std::move(state)), routes_(all_routes()) {}

HttpResponse Api::answer(const IncomingRequest& request, std::string_view path, const WebSettings& settings,
                         const SiteFacts& site) {
    try {
        return dispatch(request, path, settings, site);
    } catch (const BadValue& error) {
        return refusal(400, error.what());
    } catch (const CountOutdated& error) {
        return refusal(409, error.what());
    } catch (const Failure& failure) {
        if (status_for(failure) != 500) return refusal(status_for(failure), failure.what());
        Log("web").error("error", {{"path", request.path}, {"reason", failure.what()}});
    } catch (const std::exception& error) {
        Log("web").error("error", {{"path", request.path}, {"reason", error.what()}});
    }
    return refusal(500, "that has failed, and the log of mailweir-web says why");
}

std::optional<Api::Caller> Api::caller_of(const IncomingRequest& request) {
    constexpr std::string_view scheme = "Bearer ";
    // A proxy may ask for a password of its own, in the same header.
    if (const std::string header = request.header("authorization");
        equal_ignoring_case(header.substr(0, scheme.size()), scheme)) {
        const auto token = credentials_.with_token(std::string(trim(header.substr(scheme.size()))));
        return token ? std::optional(Caller{*token}) : std::nullopt;
    }
    const auto session = sessions_.find(session_secret_in(request), system_now());
    return session && credentials_.has(session->account) ? std::optional(Caller{session->account, session->csrf})
                                                         : std::nullopt;
}

HttpResponse Api::dispatch(const IncomingRequest& request, std::string_view path, const WebSettings& settings,
                           const SiteFacts& site) {
    const std::string method = request.method == "HEAD" ? "GET" : request.method;
    if (method == "POST" && path == "session") return sign_in(request, settings, site);
    const auto caller = caller_of(request);
    if (!caller) return refusal(401, "sign in, or give a token");
    const Credential& credential = caller->credential;
    const bool has_session = credential.kind == Credential::Kind::account;
    if (has_session && method != "GET" && hash_of_token(request.header("x-csrf-token")) != hash_of_token(caller->csrf))
        return refusal(403, "the header X-CSRF-Token is missing or wrong");

    if (method == "GET" && path == "session") return session_response(credential, caller->csrf, site);
    if (method == "DELETE" && path == "session") {
        if (has_session) sessions_.end(session_secret_in(request));
        HttpResponse response = json_response(Json::object());
        response.headers["Set-Cookie"] = session_cookie("", settings);
        return response;
    }
    bool has_path = false;
    for (const Route& route : routes_) {
        auto values = match_path(route.path, path);
        has_path = has_path || values;
        if (!values || route.method != method) continue;
        if (route.role && credential.role < *route.role)
            return refusal(403, fmt::format("that takes the role {}", role_name(*route.role)));
        const Admin admin(state_, {credential.name, has_session ? "web" : "token", client_address(request, settings),
                                   credential.scope});
        return handled(
            route, {admin, credential, site, counts_, GivenArguments(request, route.arguments, std::move(*values))});
    }
    return has_path ? refusal(405, "that is not a method of this path") : refusal(404, "the API has no such path");
}

HttpResponse Api::sign_in(const IncomingRequest& request, const WebSettings& settings, const SiteFacts& site) {
    constexpr std::size_t max_name = 64;
    // A password in a URL would get into logs, and another site's page could send it.
    if (!request.query.empty()) throw BadValue("give the name and the password in the body");
    const GivenArguments given(request, sign_in_arguments());
    const std::string name = given.text("name").substr(0, max_name + 1);
    const std::string password = given.text("password");
    const std::string address = client_address(request, settings);
    if (!sign_in_limit_.begin(address, name, system_now()))
        return refusal(429, "there have been too many tries: wait a few minutes");
    std::optional<Credential> account;
    try {
        account = credentials_.with_password(name, password);
    } catch (...) {
        sign_in_limit_.end(address, name, true);
        throw;
    }
    sign_in_limit_.end(address, name, account.has_value());
    if (!account) {
        // It is not audited, or anybody could push the audit's entries out.
        Log("web").warning("sign_in_failed", {{"client", address}, {"name", name}});
        return refusal(401, "the name or the password is wrong");
    }
    std::string secret;
    Admin(state_, {account->name, "web", address, account->scope}).audited("sign in", "", [&] {
        secret = sessions_.begin(*account, system_now());
        return "done";
    });
    HttpResponse response =
        session_response(*account, sessions_.find(secret, system_now()).value_or(Session()).csrf, site);
    response.headers["Set-Cookie"] = session_cookie(secret, settings);
    return response;
}

}  // namespace mailweir

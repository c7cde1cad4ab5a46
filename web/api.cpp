#include "web/api.hpp"

#include <sysexits.h>

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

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
    case EX_CANTCREAT:
    case EX_UNAVAILABLE:
    case EX_TEMPFAIL:
    case EX_PROTOCOL: return 503;
    default: return 500;
    }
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
        if (status_for(failure) != 503 || call.admin.actor().scope.is_whole_site()) throw;
        return refusal(503, "a part of mailweir is not available: try again, or tell the postmaster");
    }
}

}  // namespace

std::vector<Route> all_routes() {
    std::vector<Route> routes;
    add_session_routes(routes);
    add_site_routes(routes);
    add_record_routes(routes);
    add_queue_routes(routes);
    add_key_routes(routes);
    return routes;
}

Api::Api(StateDir state) : state_(std::move(state)), routes_(all_routes()) {}

HttpResponse Api::answer(const Visit& visit, std::string_view path, const SiteFacts& site) {
    const IncomingRequest& request = visit.request;
    try {
        return dispatch(visit, path, site);
    } catch (const HttpRefusal& refused) {
        return refusal(refused.status, refused.what());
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

Caller Api::admit(const Visit& visit, const std::string& method, std::string_view path) {
    if (method == "POST" && path == "session") return {};
    std::optional<Caller> caller = gate_.caller_of(visit);
    if (!caller && method == "GET" && path == "session") caller = gate_.sign_in_by_proxy(visit);
    if (!caller) throw HttpRefusal(401, "sign in, or give a token");
    if (caller->credential.kind == Credential::Kind::account && method != "GET" &&
        hash_of_token(visit.request.header("x-csrf-token")) != hash_of_token(caller->csrf))
        throw HttpRefusal(403, "the header X-CSRF-Token is missing or wrong");
    return std::move(*caller);
}

HttpResponse Api::dispatch(const Visit& visit, std::string_view path, const SiteFacts& site) {
    const std::string method = visit.request.method == "HEAD" ? "GET" : visit.request.method;
    const Caller caller = admit(visit, method, path);
    const Credential& credential = caller.credential;
    bool has_path = false;
    for (const Route& route : routes_) {
        auto values = match_path(route.path, path);
        has_path = has_path || values;
        if (!values || route.method != method) continue;
        if (route.role && credential.role < *route.role)
            return refusal(403, fmt::format("that takes the role {}", role_name(*route.role)));
        const Actor actor{credential.name, credential.kind == Credential::Kind::account ? "web" : "token",
                          visit.address(), credential.scope};
        // A hung process must not take all the workers. But a change that was given up might still be carried out.
        const Admin admin(state_, actor,
                          method == "GET" ? std::optional<Duration>(std::chrono::seconds(3)) : std::nullopt);
        return handled(route, {admin, caller, site, counts_,
                               GivenArguments(visit.request, route.arguments, std::move(*values)), gate_, visit});
    }
    return has_path ? refusal(405, "that is not a method of this path") : refusal(404, "the API has no such path");
}

}  // namespace mailweir

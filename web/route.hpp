// A Route is one method and path of the API. Its handler only turns parameters into a call of AdminService, which
// keeps to the caller's scope, and the result into JSON. docs/openapi.json describes each.
#pragma once

#include "admin/admin_service.hpp"
#include "admin/json/json.hpp"
#include "web/count_store.hpp"
#include "web/parameters.hpp"

namespace mailweir {

// What the web process has from the config.
struct SiteFacts {
    std::string host;
    std::string version;
    bool shares_counters = false;
    bool shares_queue = false;
    std::vector<RuleDescription> rules;
};

struct ApiCall {
    const AdminService& admin;
    const Credential& caller;
    const SiteFacts& site;
    CountStore& counts;
    const Parameters& parameters;
    std::vector<std::string> in_path;  // what stands for each "*"

    // The count that `up_to` names, if the request has one.
    [[nodiscard]] std::optional<MailCount> bound() const {
        const auto token = parameters.one("up_to");
        return token ? std::optional(counts.find(*token)) : std::nullopt;
    }
};

struct Route {
    std::string method;
    std::string path;                      // below /api/v1/; a last "*" may have slashes in it, as a network has
    AccessRole role = AccessRole::viewer;  // the least that may use it
    std::vector<std::string> parameters;
    std::function<HttpResponse(const ApiCall&)> handle;
};

// The first that matches a request is taken.
void add_queue_routes(std::vector<Route>& routes);
void add_key_routes(std::vector<Route>& routes);
void add_site_routes(std::vector<Route>& routes);

inline HttpResponse json_response(const Json& body, unsigned status = 200) {
    return {status, json_text(body) + '\n', "application/json"};
}

template <class Item>
Json json_list(const std::vector<Item>& items) {
    Json list = Json::array();
    for (const Item& item : items) list.push_back(json_of(item));
    return list;
}

inline Json null_if_empty(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

}  // namespace mailweir

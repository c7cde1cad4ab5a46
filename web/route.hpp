// A Route is one method and path of the API. Its handler only turns arguments into a call of an Admin, which keeps to
// the caller's scope, and returns the answer. docs/openapi.json is made from the routes: see openapi.hpp.
#pragma once

#include "admin/site/rule_description.hpp"
#include "web/count_store.hpp"
#include "web/gate.hpp"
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
    const Admin& admin;
    const Caller& caller;
    const SiteFacts& site;
    CountStore& counts;
    const GivenArguments& given;
    Gate& gate;
    const Visit& visit;

    // The count that `up_to` names, if the request has one.
    [[nodiscard]] std::optional<MailCount> bound() const {
        const auto token = given.find("up_to");
        return token ? std::optional(counts.find(*token)) : std::nullopt;
    }
};

struct Route {
    std::string method;
    // Below /api/v1/. Each "{NAME}" is an argument, and one at the end may have slashes in it, as a network has.
    std::string path;
    std::string id;  // a generated client names its function by this
    std::string summary;
    std::vector<Argument> arguments;
    std::optional<AccessRole> role = AccessRole::viewer;  // the least that may use it; none if anybody may
    bool needs_whole_site = false;
    std::vector<unsigned> more_statuses;  // that only some routes refuse with
    bool offers_csv = false;
    // add_route() sets these two.
    std::function<Json(Json& components)> schema_of_answer;
    std::function<HttpResponse(const ApiCall&)> handle;
};

// The first that matches a request is taken.
std::vector<Route> all_routes();
void add_session_routes(std::vector<Route>& routes);
void add_record_routes(std::vector<Route>& routes);
void add_queue_routes(std::vector<Route>& routes);
void add_key_routes(std::vector<Route>& routes);
void add_site_routes(std::vector<Route>& routes);

inline HttpResponse json_response(const Json& body, unsigned status = 200) {
    return {status, json_text(body) + '\n', "application/json"};
}

inline HttpResponse csv_response(std::string csv, const std::string& file) {
    return {200, std::move(csv), "text/csv; charset=utf-8", {{"Content-Disposition", "attachment; filename=" + file}}};
}

inline Argument format_argument() {
    return {.name = "format", .help = "By default json", .choices = {"json", "csv"}};
}

inline bool wants_csv(const ApiCall& call) {
    const std::string format = call.given.find("format").value_or("json");
    if (format != "json" && format != "csv") throw BadValue("format is json or csv");
    return format == "csv";
}

// Adds a route whose handler writes the response itself, with the fields of an Answer.
template <class Answer>
void add_raw_route(std::vector<Route>& routes, Route route, const std::function<HttpResponse(const ApiCall&)>& handle) {
    route.schema_of_answer = [](Json& components) { return schema_of(blank<Answer>(), components); };
    route.handle = handle;
    routes.push_back(std::move(route));
}

// Adds a route whose handler returns a described answer.
template <class Handler>
void add_route(std::vector<Route>& routes, Route route, Handler handler) {
    add_raw_route<std::invoke_result_t<Handler, const ApiCall&>>(
        routes, std::move(route), [handler](const ApiCall& call) { return json_response(json_of(handler(call))); });
}

// Returns the arguments of a command's parameters, and then some that only the route has.
template <class List>
std::vector<Argument> arguments_of(const List& parameters, const std::vector<Argument>& more = {}) {
    std::vector<Argument> arguments(parameters.size());
    std::ranges::transform(parameters, arguments.begin(), [](const auto& parameter) { return parameter.argument; });
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
}

inline Argument after_argument() {
    return {"after", "", "The last page's `next`", Argument::Form::cursor};
}

inline Argument limit_argument(std::uint64_t usual, std::uint64_t most) {
    return {.name = "limit", .help = "How many at most", .form = Argument::Form::number, .most = most, .usual = usual};
}

// A field's name as an argument of a template.
template <std::size_t Length>
struct FieldName {
    // NOLINTNEXTLINE(*-avoid-c-arrays,*-explicit-con*): it is made from a string literal
    constexpr FieldName(const char (&name)[Length]) : text(std::to_array(name)) {}
    std::array<char, Length> text;
};

// An answer that is one list.
template <FieldName Name, class Item>
struct Listed {
    std::vector<Item> items;
};

template <FieldName Name, class Item>
void describe(const Listed<Name, Item>& list, JsonFields& fields) {
    fields.add(Name.text.data(), list.items);
}

// One page of an answer.
template <class Value>
struct Paged {
    Value value;
    std::string next;
};

template <class Value>
void describe(const Paged<Value>& page, JsonFields& fields) {
    describe(page.value, fields);
    fields.add("next", null_if_empty(page.next), "Where the next page begins; null at the end");
}

}  // namespace mailweir

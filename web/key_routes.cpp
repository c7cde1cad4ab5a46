// The API's routes on keys and their limits.

#include <boost/algorithm/hex.hpp>

#include "admin/arguments.hpp"
#include "admin/json/key_json.hpp"
#include "web/route.hpp"

namespace mailweir {
namespace {

template <class Item>
HttpResponse list_with_warnings(const char* name, const KeyResult<std::vector<Item>>& result) {
    return json_response({{name, json_list(result.value)}, {"warnings", result.warnings}});
}

// Each row becomes text at once, since a tree of all rows would take several times the memory of the answer.
HttpResponse get_usage(const ApiCall& call) {
    std::string rows;
    const auto add_page = [&](const std::vector<Usage>& page) {
        for (const Usage& row : page) rows.append(rows.empty() ? "" : ",").append(json_text(json_of(row)));
    };
    const Json warnings = call.admin.usage(call.in_path.at(0), add_page, PageBudget());
    return {200, R"({"usage":[)" + rows + R"(],"warnings":)" + json_text(warnings) + "}\n", "application/json"};
}

HttpResponse get_top(const ApiCall& call) {
    const TopRequest request{call.parameters.one("rule").value_or(""),
                             call.parameters.number("lines", TopRequest().keys, 1000)};
    return json_response({{"usage", json_list(call.admin.top(request))}});
}

HttpResponse get_explanation(const ApiCall& call) {
    constexpr std::size_t max_recipients = 100;
    const Parameters& given = call.parameters;
    Message message{.sender = given.one("sender").value_or(""),
                    .recipients = given.all("recipient"),
                    .user = given.one("user").value_or(""),
                    .local = given.flag("local"),
                    .size = 1024};
    if (message.recipients.empty() || message.recipients.size() > max_recipients)
        throw BadValue("give recipient 1 to 100 times");
    for (const Argument& argument : message_arguments())
        for (const std::string& text : given.all(argument.name)) set_in_message(message, argument.name, text);
    const KeyResult<Explanation> result = call.admin.explain(message);
    Json body = json_of(result.value);
    body["warnings"] = result.warnings;
    return json_response(body);
}

HttpResponse get_providers(const ApiCall& call) {
    return list_with_warnings("providers", call.admin.providers(call.parameters.number("lines", 50, 1000)));
}

std::string from_hex_cursor(const std::string& cursor) {
    try {
        return boost::algorithm::unhex(cursor);
    } catch (const boost::algorithm::hex_decode_error&) {
        throw BadValue("after is not the next of an earlier page");
    }
}

HttpResponse get_freezes(const ApiCall& call) {
    // A key may hold any bytes, which a cursor in JSON could not carry as they are.
    const DirectivePage page =
        call.admin.page_of_frozen_keys(from_hex_cursor(call.parameters.one("after").value_or("")));
    return json_response(
        {{"freezes", json_list(page.directives)}, {"next", null_if_empty(boost::algorithm::hex(page.next))}});
}

HttpResponse post_freeze(const ApiCall& call) {
    return list_with_warnings("changes", call.admin.freeze(call.parameters.required("key")));
}

HttpResponse delete_freeze(const ApiCall& call) {
    const ThawRequest request{
        .key = call.in_path.at(0), .reset = call.parameters.flag("reset"), .within = call.bound()};
    return list_with_warnings("changes", call.admin.thaw(request));
}

HttpResponse post_reset(const ApiCall& call) {
    return list_with_warnings(
        "changes", call.admin.reset({call.parameters.required("key"), call.parameters.one("rule").value_or("")}));
}

HttpResponse get_overrides(const ApiCall& call) {
    return json_response({{"overrides", json_list(call.admin.overrides())}});
}

HttpResponse post_override(const ApiCall& call) {
    const Parameters& given = call.parameters;
    if (given.all("limits").empty()) throw BadValue("limits is missing");
    OverrideRequest request{given.required("rule"), given.required("key"), parse_limits(given.all("limits"))};
    if (const auto lasting = given.one("for")) request.duration = parse_lasting(*lasting);
    return list_with_warnings("changes", call.admin.set_override(request));
}

HttpResponse delete_override(const ApiCall& call) {
    return list_with_warnings("changes", call.admin.unset_override(call.in_path.at(0), call.in_path.at(1)));
}

}  // namespace

void add_key_routes(std::vector<Route>& routes) {
    constexpr AccessRole reads = AccessRole::viewer;
    constexpr AccessRole changes = AccessRole::operator_;
    routes.insert(routes.end(), {{"GET", "usage/*", reads, {}, get_usage},
                                 {"GET", "top", reads, {"rule", "lines"}, get_top},
                                 {"GET",
                                  "explain",
                                  reads,
                                  {"recipient", "sender", "user", "size", "client", "listener", "header", "local"},
                                  get_explanation},
                                 {"GET", "providers", reads, {"lines"}, get_providers},
                                 {"GET", "freezes", reads, {"after"}, get_freezes},
                                 {"POST", "freezes", changes, {"key"}, post_freeze},
                                 {"DELETE", "freezes/*", changes, {"reset", "up_to"}, delete_freeze},
                                 {"POST", "reset", changes, {"key", "rule"}, post_reset},
                                 {"GET", "overrides", reads, {}, get_overrides},
                                 {"POST", "overrides", changes, {"rule", "key", "limits", "for"}, post_override},
                                 {"DELETE", "overrides/*/*", changes, {}, delete_override}});
}

}  // namespace mailweir

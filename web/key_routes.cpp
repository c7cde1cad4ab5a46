// The API's routes on keys and their limits.

#include <boost/algorithm/hex.hpp>

#include "admin/keys/directive_admin.hpp"
#include "admin/keys/provider_admin.hpp"
#include "admin/keys/reply_admin.hpp"
#include "admin/keys/usage_admin.hpp"
#include "admin/records/record_admin.hpp"
#include "web/route.hpp"

namespace mailweir {
namespace {

constexpr std::uint64_t most_top_keys = 1000;

// Each row becomes text at once, since a tree of all rows would take several times the memory of the answer.
HttpResponse get_usage(const ApiCall& call) {
    std::string rows;
    const auto add_page = [&](const std::vector<Usage>& page) {
        for (const Usage& row : page) rows.append(rows.empty() ? "" : ",").append(json_text(json_of(row)));
    };
    const Json warnings = UsageAdmin(call.admin).usage(call.given.text("key"), add_page, PageBudget());
    return {200, R"({"usage":[)" + rows + R"(],"warnings":)" + json_text(warnings) + "}\n", "application/json"};
}

Listed<"usage", Usage> get_top(const ApiCall& call) {
    return {UsageAdmin(call.admin).top(call.given.read<TopRequest>(top_parameters(most_top_keys)))};
}

WithWarnings<Explanation> get_explanation(const ApiCall& call) {
    constexpr std::size_t max_recipients = 100;
    const Message message = call.given.read(message_parameters(), usual_message());
    if (message.recipients.size() > max_recipients) throw BadValue("give recipient 1 to 100 times");
    return UsageAdmin(call.admin).explain(message);
}

ReplyExplanation get_reply_explanation(const ApiCall& call) {
    return ReplyAdmin(call.admin).explain(call.given.read<ReplyQuestion>(reply_parameters()));
}

WithWarnings<Listed<"providers", ProviderReport>> get_providers(const ApiCall& call) {
    auto [reports, warnings] =
        ProviderAdmin(call.admin).providers(call.given.read<ProvidersRequest>(provider_parameters()));
    return {{std::move(reports)}, std::move(warnings)};
}

std::string from_hex_cursor(const std::string& cursor) {
    try {
        return boost::algorithm::unhex(cursor);
    } catch (const boost::algorithm::hex_decode_error&) {
        throw BadValue("after is not the next of an earlier page");
    }
}

Paged<Listed<"freezes", FrozenKey>> get_freezes(const ApiCall& call) {
    // A key may hold any bytes, which a cursor in JSON could not carry as they are.
    FrozenKeyPage page = DirectiveAdmin(call.admin).page_of_frozen_keys(from_hex_cursor(call.given.text("after")));
    return {{std::move(page.keys)}, boost::algorithm::hex(page.next)};
}

Listed<"overrides", Directive> get_overrides(const ApiCall& call) {
    return {DirectiveAdmin(call.admin).overrides()};
}

// Adds a route for operators that answers with what `change` has changed.
void add_change_route(std::vector<Route>& routes, Route route,
                      const std::function<KeyChanges(const DirectiveAdmin&, const ApiCall&)>& change) {
    route.role = AccessRole::operator_;
    add_route(routes, std::move(route), [change](const ApiCall& call) {
        auto [changes, warnings] = change(DirectiveAdmin(call.admin), call);
        return WithWarnings<Listed<"changes", KeyChange>>{{std::move(changes)}, std::move(warnings)};
    });
}

KeyChanges post_freeze(const DirectiveAdmin& admin, const ApiCall& call) {
    return admin.freeze(call.given.text("key"));
}

KeyChanges delete_freeze(const DirectiveAdmin& admin, const ApiCall& call) {
    return admin.thaw(call.given.read(thaw_parameters(), ThawRequest{.within = call.bound()}));
}

KeyChanges post_approval(const DirectiveAdmin& admin, const ApiCall& call) {
    const auto as_of = call.given.find("as_of");
    return admin.approve(
        {call.given.text("key"), as_of ? std::optional(parse_time(*as_of)) : std::nullopt, call.bound()});
}

KeyChanges post_reset(const DirectiveAdmin& admin, const ApiCall& call) {
    return admin.reset(call.given.read<ResetRequest>(reset_parameters(true)));
}

KeyChanges post_override(const DirectiveAdmin& admin, const ApiCall& call) {
    return admin.set_override(call.given.read<OverrideRequest>(override_parameters(true)));
}

KeyChanges delete_override(const DirectiveAdmin& admin, const ApiCall& call) {
    return admin.unset_override(call.given.text("rule"), call.given.text("key"));
}

}  // namespace

void add_key_routes(std::vector<Route>& routes) {
    add_raw_route<WithWarnings<Listed<"usage", Usage>>>(
        routes, {"GET", "usage/{key}", "getUsage", "What a key has used of each limit", arguments_of(key_parameters())},
        get_usage);
    add_route(
        routes,
        {"GET", "top", "getTop", "The keys that are nearest their limits", arguments_of(top_parameters(most_top_keys))},
        get_top);
    add_route(routes,
              {"GET", "explain", "explain", "What would happen to a message now; nothing is charged",
               arguments_of(message_parameters())},
              get_explanation);
    add_route(routes,
              {"GET", "explain/reply", "explainReply", "How a receiver's reply is classed, and why",
               arguments_of(reply_parameters()), AccessRole::viewer, true},
              get_reply_explanation);
    add_route(routes,
              {"GET", "providers", "listProviders", "Providers, the busiest first", arguments_of(provider_parameters()),
               AccessRole::viewer, true},
              get_providers);
    add_route(routes, {"GET", "freezes", "listFreezes", "The frozen keys", {after_argument()}}, get_freezes);
    add_change_route(routes, {"POST", "freezes", "freeze", "Hold all mail of a key", arguments_of(key_parameters())},
                     post_freeze);
    const Argument bound{"up_to", "", "From a count of the key's frozen mail: the thaw is refused if it has any other",
                         Argument::Form::cursor};
    add_change_route(routes,
                     {.method = "DELETE",
                      .path = "freezes/{key}",
                      .id = "thaw",
                      .summary = "End a freeze",
                      .arguments = arguments_of(thaw_parameters(), {bound}),
                      .more_statuses = {409}},
                     delete_freeze);
    const Argument counted{"up_to", "",
                           "From a count of the key's mail: the approval is refused if it would let other mail go",
                           Argument::Form::cursor};
    const Argument as_of{"as_of", "", "From that count: mail that has come since is not approved"};
    add_change_route(routes,
                     {.method = "POST",
                      .path = "approvals",
                      .id = "approve",
                      .summary = "Let a key's waiting mail go as genuine, and thaw the key",
                      .arguments = arguments_of(key_parameters(), {counted, as_of}),
                      .more_statuses = {409}},
                     post_approval);
    add_change_route(routes, {"POST", "reset", "reset", "Clear a key's counters", arguments_of(reset_parameters(true))},
                     post_reset);
    add_route(routes, {"GET", "overrides", "listOverrides", "The run-time overrides"}, get_overrides);
    add_change_route(
        routes,
        {"POST", "overrides", "setOverride", "Give a key other limits", arguments_of(override_parameters(true))},
        post_override);
    add_change_route(routes,
                     {"DELETE", "overrides/{rule}/{key}", "unsetOverride", "End an override",
                      arguments_of(override_parameters(false))},
                     delete_override);
}

}  // namespace mailweir

// The API's routes on the site's health and rules, and on what has happened.

#include "admin/records/record_admin.hpp"
#include "admin/site/site_admin.hpp"
#include "web/route.hpp"

namespace mailweir {
namespace {

SystemStatus get_status(const ApiCall& call) {
    return SiteAdmin(call.admin).quick_status();
}

Listed<"minutes", MinuteOfMail> get_activity(const ApiCall& call) {
    return {SiteAdmin(call.admin).activity()};
}

Listed<"rules", RuleDescription> get_rules(const ApiCall& call) {
    return {call.site.rules};
}

EventSlice event_slice_in(const GivenArguments& given) {
    return {static_cast<std::int64_t>(given.number("before")), given.number("limit")};
}

template <FieldName Name, class Record>
WithWarnings<Paged<Listed<Name, Record>>> page_of_records(RecordPage<Record> page) {
    return {{{std::move(page.records)}, page.next == 0 ? "" : std::to_string(page.next)}, std::move(page.warnings)};
}

auto get_history(const ApiCall& call) {
    return page_of_records<"events">(
        RecordAdmin(call.admin).history(call.given.text("who"), event_slice_in(call.given)));
}

WithWarnings<RuleReport> get_report(const ApiCall& call) {
    return RecordAdmin(call.admin).report(call.given.read<AskRuleReport>(report_parameters()));
}

auto get_audit(const ApiCall& call) {
    return page_of_records<"entries">(RecordAdmin(call.admin).audit(event_slice_in(call.given)));
}

}  // namespace

void add_site_routes(std::vector<Route>& routes) {
    const Argument who{"who", "", "An ID, login, address, domain, client or key"};
    const Argument before{
        .name = "before", .help = "The last page's `next`", .form = Argument::Form::cursor, .most = INT64_MAX};
    const Argument limit = limit_argument(50, 1000);
    add_route(routes,
              {"GET", "status", "getStatus", "How this node is; a scope gets only `health` and its own `frozen_keys`"},
              get_status);
    add_route(routes,
              {"GET",
               "activity",
               "getActivity",
               "This node's verdicts in each minute of the last day",
               {},
               AccessRole::viewer,
               true},
              get_activity);
    add_route(routes, {"GET", "rules", "listRules", "The rules in plain words", {}, AccessRole::viewer, true},
              get_rules);
    add_route(
        routes,
        {"GET", "history", "listHistory", "What this node has done with mail, newest first", {who, before, limit}},
        get_history);
    add_route(routes,
              {"GET", "report", "getReport", "Whose mail each rule has stopped on this node, or would have",
               arguments_of(report_parameters()), AccessRole::viewer, true},
              get_report);
    add_route(routes, {"GET", "audit", "listAudit", "Who has done what on this node, newest first", {before, limit}},
              get_audit);
}

}  // namespace mailweir

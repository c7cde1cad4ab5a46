// The API's routes on what has happened, and the search that puts it together with what is held now.

#include "admin/search/search_admin.hpp"
#include "web/route.hpp"

namespace mailweir {
namespace {

RecordSlice record_slice_in(const GivenArguments& given) {
    return {given.text("before"), given.number("limit")};
}

template <FieldName Name, class Record>
WithWarnings<Paged<Listed<Name, OfNode<Record>>>> page_of_records(RecordPage<Record> page) {
    return {{{std::move(page.records)}, std::move(page.next)}, std::move(page.warnings)};
}

auto get_history(const ApiCall& call) {
    return page_of_records<"events">(
        RecordAdmin(call.admin)
            .history(call.given.read<RecordQuery>(history_parameters()), record_slice_in(call.given)));
}

auto get_audit(const ApiCall& call) {
    return page_of_records<"entries">(
        RecordAdmin(call.admin).audit(call.given.read<RecordQuery>(audit_parameters()), record_slice_in(call.given)));
}

WithWarnings<RuleReport> get_report(const ApiCall& call) {
    return RecordAdmin(call.admin).report(call.given.read<AskRuleReport>(report_parameters()));
}

constexpr std::uint64_t most_fates_in_answer = 10'000;

// An export is never cut. What else it may lack, such as a node's records, is in a header.
HttpResponse get_trace(const ApiCall& call) {
    auto request =
        call.given.read(trace_parameters(most_fates_in_answer), TraceRequest{.time = std::chrono::milliseconds(400)});
    if (!wants_csv(call)) return json_response(json_of(TraceAdmin(call.admin).trace(request)));
    std::tie(request.most, request.time) = std::pair(TraceRequest::most_in_export, std::chrono::seconds(30));
    const Trace trace = TraceAdmin(call.admin).trace(request);
    if (trace.has_more) throw BadValue("that is too much for one export: give a later since");
    HttpResponse response = csv_response(trace_as_csv(trace), "recipients.csv");
    if (!trace.unknowns.empty()) response.headers["Mailweir-Warning"] = trace.unknowns.front();
    return response;
}

}  // namespace

void add_record_routes(std::vector<Route>& routes) {
    constexpr AccessRole viewer = AccessRole::viewer;
    const std::vector<Argument> paging{{"before", "", "The last page's `next`", Argument::Form::cursor},
                                       limit_argument(50, 1000)};
    const Argument text{.name = "text",
                        .help = "An address, a login, a domain, a client, a key, a pattern or an ID",
                        .is_required = true};
    const Argument key{.name = "key", .help = "As the list of freezes has it", .is_required = true};
    add_route(routes,
              {"GET",
               "search/{text}",
               "search",
               "What holds its mail, which keys it is under, and what has become of it",
               {text}},
              [](const ApiCall& call) { return SearchAdmin(call.admin).search(call.given.text("text")); });
    add_route(
        routes,
        {"GET", "incidents/{key}", "getIncident", "A key's freeze, and its mail that is held for other reasons", {key}},
        [](const ApiCall& call) { return SearchAdmin(call.admin).incident(call.given.text("key")); });
    add_raw_route<Trace>(routes,
                         {"GET",
                          "trace/{who}",
                          "trace",
                          "What has become of mail, for each recipient",
                          arguments_of(trace_parameters(most_fates_in_answer), {format_argument()}),
                          viewer,
                          false,
                          {},
                          true},
                         get_trace);
    add_route(routes,
              {"GET", "history", "listHistory", "What has been done with mail, newest first",
               arguments_of(history_parameters(), paging)},
              get_history);
    add_route(routes,
              {"GET", "report", "getReport", "Whose mail each rule has stopped, or would have",
               arguments_of(report_parameters()), viewer, true},
              get_report);
    add_route(
        routes,
        {"GET", "audit", "listAudit", "Who has done what, newest first", arguments_of(audit_parameters(), paging)},
        get_audit);
}

}  // namespace mailweir

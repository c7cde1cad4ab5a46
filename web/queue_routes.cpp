// The API's routes on held mail. Each request works on one slice of the queue, and tells where the next begins.

#include "admin/arguments.hpp"
#include "admin/json/queue_json.hpp"
#include "common/base/text.hpp"
#include "maillog/log_time.hpp"
#include "web/csv.hpp"
#include "web/route.hpp"

namespace mailweir {
namespace {

constexpr Duration time_to_list = std::chrono::milliseconds(500);
constexpr Duration time_to_act = std::chrono::seconds(10);

std::vector<std::string> with_selectors(std::vector<std::string> names) {
    names.insert(names.end(), {"id", "stranded", "known"});
    for (const Argument& argument : selector_arguments()) names.emplace_back(argument.name);
    return names;
}

Selection selection_in(const Parameters& parameters) {
    Selection selection;
    for (const std::string& name : with_selectors({})) {
        if (name != "id" && name != "group") std::ignore = parameters.one(name);
        for (const std::string& text : parameters.all(name)) set_selector(selection, name, text);
    }
    return selection;
}

std::string id_in_path(const ApiCall& call) {
    Selection selection;
    set_selector(selection, "id", call.in_path.at(0));
    return selection.ids.front();
}

TimePoint parse_time(const std::string& text) {
    std::string_view rest = text;
    const auto stamp = maillog::take_stamp(rest);
    const auto time = stamp && stamp->offset && rest.empty() ? maillog::LogCalendar({}).time_of(*stamp) : std::nullopt;
    if (!time) throw BadValue(in_quotes(text) + " is not a time in the form of RFC 3339");
    return *time;
}

// A count may take several requests. Its cursor is therefore the place in the queue, a point, and the token of the
// count so far, which lets a caller that only passes `next` on end up with one count of all its slices.
class CountedSlice {
public:
    CountedSlice(const ApiCall& call, bool is_wanted) : call_(call) {
        const std::string cursor = call.parameters.one("after").value_or("");
        after_ = cursor.substr(0, cursor.find('.'));
        if (!is_wanted) return;
        if (after_.size() < cursor.size()) earlier_ = cursor.substr(after_.size() + 1);
        count_ = earlier_.empty() ? MailCount() : call.counts.find(earlier_);
    }

    [[nodiscard]] const std::string& after() const { return after_; }

    void add(const QueuePage& page) {
        if (count_) count_->add(page);
    }

    // Returns the answer's `next`, and its `up_to` if the mail is counted.
    Json end(const std::string& next) {
        if (!count_) return {{"next", null_if_empty(next)}};
        count_->end_slice(next);
        const std::string token = call_.counts.keep(std::move(*count_), earlier_, call_.caller.name);
        return {{"next", next.empty() ? Json() : Json(next + '.' + token)}, {"up_to", token}};
    }

private:
    const ApiCall& call_;
    std::string after_;
    std::string earlier_;
    std::optional<MailCount> count_;
};

HttpResponse csv_response(const std::vector<Listing>& mail, bool is_first, const Json& next) {
    HttpResponse response{200,
                          mail_as_csv(mail, is_first),
                          "text/csv; charset=utf-8",
                          {{"Content-Disposition", "attachment; filename=queue.csv"}}};
    if (!next.is_null()) response.headers["Mailweir-Next"] = next;
    return response;
}

HttpResponse list_queue(const ApiCall& call) {
    const Parameters& given = call.parameters;
    const std::string format = given.one("format").value_or("json");
    if (format != "json" && format != "csv") throw BadValue("format is json or csv");
    CountedSlice slice(call, given.flag("remember"));
    std::vector<Listing> mail;
    std::set<std::string> warnings;
    const QueueListResult result =
        call.admin.list_mail({.selection = selection_in(given),
                              .slice = {slice.after(), given.number("limit", 50, 10'000), time_to_list, true}},
                             [&](const QueuePage& page, std::uint64_t) {
                                 slice.add(page);
                                 mail.insert(mail.end(), page.mail.begin(), page.mail.end());
                                 warnings.insert(page.warnings.begin(), page.warnings.end());
                             });
    Json body = slice.end(result.next);
    if (format == "csv") return csv_response(mail, slice.after().empty(), body["next"]);
    body.update(Json{{"paused", result.paused}, {"warnings", warnings}});
    body["mail"] = json_list(mail);  // It comes last, since a growing object copies its members.
    return json_response(body);
}

HttpResponse group_queue(const ApiCall& call) {
    const Parameters& given = call.parameters;
    CountedSlice slice(call, given.flag("remember"));
    const QueueListRequest request{.selection = selection_in(given),
                                   .group_by = parse_group_by(given.required("by")),
                                   .slice = {slice.after(), 0, time_to_list, true}};
    const QueueListResult result =
        call.admin.list_mail(request, [&](const QueuePage& page, std::uint64_t) { slice.add(page); });
    Json body = slice.end(result.next);
    body["groups"] = json_list(result.groups);
    return json_response(body);
}

QueueActionRequest action_in(const Parameters& given, QueueAction action) {
    constexpr std::uint64_t most = 5000;
    QueueActionRequest request{
        .action = action, .selection = selection_in(given), .all = given.flag("all"), .dry_run = given.flag("dry_run")};
    request.slice = {.most = given.number("limit", most, most),
                     .time = request.dry_run ? time_to_list : time_to_act,
                     .is_bounded_in_bytes = !given.flag("brief")};
    const auto as_of = given.one("as_of");
    request.selection.as_of =
        as_of ? parse_time(*as_of) : TimePoint(std::chrono::ceil<std::chrono::seconds>(system_now()));
    request.selection.skips_gone = given.flag("skip_gone");
    return request;
}

HttpResponse act_on_queue(const ApiCall& call, QueueAction action) {
    constexpr std::size_t most_warnings = 20;  // A reason may quote a relay, so each message can have its own.
    QueueActionRequest request = action_in(call.parameters, action);
    const bool is_brief = call.parameters.flag("brief");
    CountedSlice slice(call, request.dry_run);
    request.slice.after = slice.after();
    request.within = call.bound();

    Json touched = Json::array();
    std::set<std::string> warnings;
    const QueueActionResult result = call.admin.act_on_mail(request, [&](const QueuePage& page, std::uint64_t) {
        slice.add(page);
        warnings.insert(page.warnings.begin(), page.warnings.end());
        for (const Listing& mail : page.mail) {
            if (!is_brief) touched.push_back(json_of(mail, request));
            if (request.failed_to_bounce(mail) && warnings.size() < most_warnings)
                warnings.insert("Mail that could not be returned stays, as failed: " + mail.reason);
        }
    });
    const std::string bound = result.own_count ? call.counts.keep(*result.own_count, "", call.caller.name)
                                               : call.parameters.one("up_to").value_or("");
    Json body{{"action", command_name(action)}, {"dry_run", request.dry_run}};
    body.update(json_of(result.totals));
    body["up_to"] = null_if_empty(bound);
    body.update(slice.end(result.next));
    body.update(Json{{"as_of", rfc3339(request.selection.as_of.value_or(TimePoint()))},
                     {"paused", result.waits_for_resume},
                     {"warnings", warnings}});
    if (!is_brief) body["mail"] = std::move(touched);
    return json_response(body);
}

HttpResponse show_queued(const ApiCall& call) {
    Json message = json_of(call.admin.show_message(id_in_path(call)));
    if (call.caller.role != AccessRole::admin) message["headers"] = nullptr;
    return json_response(message);
}

}  // namespace

void add_queue_routes(std::vector<Route>& routes) {
    routes.push_back(
        {"GET", "queue", AccessRole::viewer, with_selectors({"after", "remember", "limit", "format"}), list_queue});
    routes.push_back(
        {"GET", "queue/groups", AccessRole::viewer, with_selectors({"after", "remember", "by"}), group_queue});
    for (const QueueAction action : {QueueAction::release, QueueAction::remove, QueueAction::bounce, QueueAction::hold})
        routes.push_back({"POST", "queue/" + std::string(command_name(action)), AccessRole::operator_,
                          with_selectors({"after", "all", "dry_run", "skip_gone", "brief", "limit", "up_to", "as_of"}),
                          [action](const ApiCall& call) { return act_on_queue(call, action); }});
    routes.push_back({"GET", "queue/*/text", AccessRole::admin, {}, [](const ApiCall& call) {
                          return json_response(json_of(call.admin.message_text(id_in_path(call))));
                      }});
    routes.push_back({"GET", "queue/*", AccessRole::viewer, {}, show_queued});
}

}  // namespace mailweir

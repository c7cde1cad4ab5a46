// The API's routes on held mail. Each request works on one slice of the queue, and tells where the next begins.

#include "admin/queue/queue_admin.hpp"
#include "admin/queue/why_admin.hpp"
#include "admin/records/record_admin.hpp"
#include "common/base/text.hpp"
#include "web/route.hpp"

namespace mailweir {
namespace {

constexpr Duration time_to_list = std::chrono::milliseconds(500);
constexpr Duration time_to_act = std::chrono::seconds(10);

// Where a slice has ended, and the count of all slices so far if the mail is counted.
struct SliceEnd {
    std::string next;
    std::optional<std::string> up_to;
};

void describe(const SliceEnd& end, JsonFields& fields) {
    fields.add("next", null_if_empty(end.next), "Where the next page begins; null at the end");
    fields.add_if_set("up_to", end.up_to, "With `remember`: the mail of all pages so far");
}

struct MailPage {
    SliceEnd end;
    bool paused = false;
    std::set<std::string> warnings;
    std::vector<Listing> mail;
};

void describe(const MailPage& page, JsonFields& fields) {
    describe(page.end, fields);
    fields.add("paused", page.paused);
    fields.add("warnings", page.warnings);
    fields.add("mail", page.mail);
}

// Only an admin may read headers, and a group by one would tell its values.
GroupBy allowed_group(GroupBy by, const ApiCall& call) {
    if (!by.header.empty() && call.caller.credential.role != AccessRole::admin)
        throw Failure(EX_NOPERM, "a group by a header takes the role admin");
    return by;
}

Selection selection_in(const ApiCall& call) {
    auto selection = call.given.read<Selection>(selectors());
    for (const std::string& group : selection.groups) allowed_group(kind_of_group(group), call);
    return selection;
}

struct GroupPage {
    SliceEnd end;
    std::vector<GroupTotals> groups;
    std::set<std::string> warnings;
};

void describe(const GroupPage& page, JsonFields& fields) {
    describe(page.end, fields);
    fields.add("groups", page.groups);
    fields.add("warnings", page.warnings);
}

struct ActionAnswer {
    QueueActionRequest request;
    QueueActionResult result;
    SliceEnd end;
    std::set<std::string> warnings;
    bool is_brief = false;
    std::vector<TouchedMail> mail;
};

void describe(const ActionAnswer& answer, JsonFields& fields) {
    fields.set_name("ActionResult");
    fields.add("action",
               OneOf{command_name(answer.request.action), {"release", "delete", "bounce", "hold", "restore"}});
    fields.add("dry_run", answer.request.dry_run);
    describe(answer.result.totals, fields);
    fields.add("up_to", answer.end.up_to, "The count that it was bound to, or a dry run's own");
    fields.add("next", null_if_empty(answer.end.next), "Where the next page begins; null at the end");
    fields.add("as_of", answer.request.selection.as_of.value_or(TimePoint()));
    fields.add("paused", answer.result.waits_for_resume, "The mail waits for `queue resume`");
    fields.add("audit_id", null_if_empty(answer.result.audit_id), "Of all slices; with it, `restore` undoes a delete");
    std::vector<std::string> silent;
    silent.reserve(answer.result.silent.size());
    for (const SilentNode& one : answer.result.silent) silent.push_back(one.node.name);
    fields.add("silent_nodes", silent, "Those that did not answer, so that their mail is untouched");
    fields.add("warnings", answer.warnings);
    fields.add_if(!answer.is_brief, "mail", answer.mail);
}

// A count may take several requests. Its cursor is therefore the place in the queue, a point, and the token of the
// count so far, which lets a caller that only passes `next` on end up with one count of all its slices. An action's
// cursor likewise has the ID of its entry in the audit.
class CountedSlice {
public:
    CountedSlice(const ApiCall& call, bool is_wanted) : call_(call) {
        const std::string cursor = call.given.text("after");
        after_ = cursor.substr(0, cursor.find('.'));
        if (after_.size() < cursor.size()) earlier_ = cursor.substr(after_.size() + 1);
        if (!is_wanted) return;
        count_ = earlier_.empty() ? MailCount() : call.counts.find(earlier_);
    }

    [[nodiscard]] const std::string& after() const { return after_; }
    [[nodiscard]] const std::string& earlier() const { return earlier_; }

    void add(const QueuePage& page) {
        if (count_) count_->add(page);
    }

    SliceEnd end(const std::string& next) {
        if (!count_) return {next};
        count_->end_slice(next);
        const std::string token = call_.counts.keep(std::move(*count_), earlier_, call_.admin.actor().name);
        return {next.empty() ? "" : next + '.' + token, token};
    }

private:
    const ApiCall& call_;
    std::string after_;
    std::string earlier_;
    std::optional<MailCount> count_;
};

HttpResponse list_queue(const ApiCall& call) {
    const bool is_csv = wants_csv(call);
    CountedSlice slice(call, call.given.flag("remember"));
    MailPage answer;
    const QueueListRequest request{.selection = selection_in(call),
                                   .slice = {slice.after(), call.given.number("limit"), time_to_list, true},
                                   .has_outlooks = !is_csv};
    const QueueListResult result = QueueAdmin(call.admin).list_mail(request, [&](const QueuePage& page, std::uint64_t) {
        slice.add(page);
        answer.mail.insert(answer.mail.end(), page.mail.begin(), page.mail.end());
        answer.warnings.insert(page.warnings.begin(), page.warnings.end());
    });
    answer.end = slice.end(result.next);
    answer.paused = result.paused;
    if (!is_csv) return json_response(json_of(answer));

    HttpResponse response = csv_response(mail_as_csv(answer.mail, slice.after().empty()), "queue.csv");
    if (!answer.warnings.empty()) response.headers["Mailweir-Warning"] = *answer.warnings.begin();
    if (!answer.end.next.empty()) response.headers["Mailweir-Next"] = answer.end.next;
    return response;
}

GroupPage group_queue(const ApiCall& call) {
    CountedSlice slice(call, call.given.flag("remember"));
    const QueueListRequest request{.selection = selection_in(call),
                                   .group_by = allowed_group(parse_group_by(call.given.text("by")), call),
                                   .slice = {slice.after(), 0, time_to_list, true}};
    std::set<std::string> warnings;
    QueueListResult result = QueueAdmin(call.admin).list_mail(request, [&](const QueuePage& page, std::uint64_t) {
        slice.add(page);
        warnings.insert(page.warnings.begin(), page.warnings.end());
    });
    return {slice.end(result.next), std::move(result.groups), std::move(warnings)};
}

QueueActionRequest action_in(const ApiCall& call, QueueAction action) {
    const GivenArguments& given = call.given;
    QueueActionRequest request{
        .action = action, .selection = selection_in(call), .all = given.flag("all"), .dry_run = given.flag("dry_run")};
    request.slice = {.most = given.number("limit"),
                     .time = request.dry_run ? time_to_list : time_to_act,
                     .is_bounded_in_bytes = !given.flag("brief")};
    const auto as_of = given.find("as_of");
    request.selection.as_of =
        as_of ? parse_time(*as_of) : TimePoint(std::chrono::ceil<std::chrono::seconds>(system_now()));
    request.selection.skips_gone = given.flag("skip_gone");
    request.purges = given.flag("purge");
    return request;
}

ActionAnswer act_on_queue(const ApiCall& call, QueueAction action) {
    constexpr std::size_t most_warnings = 20;  // A reason may quote a relay, so each message can have its own.
    ActionAnswer answer{.request = action_in(call, action), .is_brief = call.given.flag("brief")};
    QueueActionRequest& request = answer.request;
    CountedSlice slice(call, request.dry_run);
    request.slice.after = slice.after();
    request.audit_id = slice.earlier();
    request.within = call.bound();

    answer.result = QueueAdmin(call.admin).act_on_mail(request, [&](const QueuePage& page, std::uint64_t) {
        slice.add(page);
        answer.warnings.insert(page.warnings.begin(), page.warnings.end());
        for (const Listing& mail : page.mail) {
            if (!answer.is_brief) answer.mail.push_back({mail, action, request.dry_run});
            if (request.failed_to_bounce(mail) && answer.warnings.size() < most_warnings)
                answer.warnings.insert("Mail that could not be returned stays, as failed: " + mail.reason);
        }
    });
    const auto& own_count = answer.result.own_count;
    const auto bound = own_count ? call.counts.keep(*own_count, "", call.admin.actor().name) : call.given.find("up_to");
    answer.end = slice.end(answer.result.next);
    if (!request.dry_run && !answer.end.next.empty()) answer.end.next += '.' + answer.result.audit_id;
    if (!answer.end.up_to) answer.end.up_to = bound;
    return answer;
}

MessageDetails show_queued(const ApiCall& call) {
    MessageDetails message = QueueAdmin(call.admin).show_message(normal_message_id(call.given.text("id")));
    if (call.caller.credential.role != AccessRole::admin) message.headers.reset();
    return message;
}

MessageText read_queued(const ApiCall& call) {
    return QueueAdmin(call.admin).message_text(normal_message_id(call.given.text("id")));
}

WithWarnings<Listed<"delays", DelayReport>> get_why(const ApiCall& call) {
    auto [reports, warnings] = WhyAdmin(call.admin).why(call.given.read<WhyRequest>(why_parameters()));
    return {{std::move(reports)}, std::move(warnings)};
}

void add_action_route(std::vector<Route>& routes, QueueAction action, const std::string& summary) {
    using enum Argument::Form;
    const std::string name(command_name(action));
    std::vector<Argument> more{after_argument(),
                               {"all", "", "Needed if there is no selector", flag},
                               {"dry_run", "", "Only count", flag},
                               {"skip_gone", "", "An `id` that is not held is passed over, and is no error", flag},
                               {"up_to", "", "From the dry run: all other mail is left alone", cursor},
                               {"as_of", "", "From the dry run: ages count from then"},
                               limit_argument(5000, 5000),
                               {"brief", "", "Leave `mail` out of the answer", flag}};
    if (action == QueueAction::remove)
        more.push_back({"purge", "", "Destroy it at once, and keep nothing to restore", flag});
    add_route(routes,
              {"POST",
               "queue/" + name,
               name + "Mail",
               summary,
               arguments_of(selectors(), more),
               AccessRole::operator_,
               false,
               {404, 409}},
              [action](const ApiCall& call) { return act_on_queue(call, action); });
}

}  // namespace

void add_queue_routes(std::vector<Route>& routes) {
    constexpr AccessRole viewer = AccessRole::viewer;
    const Argument remember{"remember", "", "Count the mail as a dry run does, and answer with `up_to`",
                            Argument::Form::flag};
    const Argument by{.name = "by",
                      .help =
                          "What a group has in common: subject, user, client, sender, recipient_domain, hour, or for "
                          "an admin header:NAME",
                      .is_required = true};
    const Argument id{.name = "id", .help = "mailweir's ID of the message", .is_required = true};
    add_raw_route<MailPage>(
        routes,
        {"GET",
         "queue",
         "listMail",
         "Held mail, oldest first",
         arguments_of(selectors(), {after_argument(), remember, limit_argument(50, 10'000), format_argument()}),
         viewer,
         false,
         {404, 409},
         true},
        list_queue);
    add_route(routes,
              {"GET",
               "queue/groups",
               "groupMail",
               "Held mail in groups; add up the pages by `group`",
               arguments_of(selectors(), {after_argument(), remember, by}),
               viewer,
               false,
               {404, 409}},
              group_queue);
    add_route(routes,
              {"GET", "why/{who}", "why", "Why held mail is late, when it will leave, and what would free it",
               arguments_of(why_parameters())},
              get_why);
    add_action_route(routes, QueueAction::release, "Send mail now, whatever the limits");
    add_action_route(routes, QueueAction::remove, "Delete mail, and tell nobody");
    add_action_route(routes, QueueAction::restore, "Bring deleted mail back, as manual");
    add_action_route(routes, QueueAction::bounce, "Return mail to its senders");
    add_action_route(routes, QueueAction::hold, "Keep mail until an operator acts");
    add_route(routes,
              {"GET",
               "queue/{id}/text",
               "getMessageText",
               "Its words and a list of its parts; this is audited",
               {id},
               AccessRole::admin,
               false,
               {404}},
              read_queued);
    add_route(routes, {"GET", "queue/{id}", "getMessage", "One held message", {id}, viewer, false, {404}}, show_queued);
}

}  // namespace mailweir

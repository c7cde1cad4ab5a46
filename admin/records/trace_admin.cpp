#include "admin/records/trace_admin.hpp"

#include <fmt/format.h>

#include "admin/json/csv.hpp"
#include "admin/queue/queue_admin.hpp"
#include "admin/queue/why_admin.hpp"
#include "maillog/log_text.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {
namespace {

using EventKind = HistoryEvent::Kind;
using FateKind = RecipientFate::Kind;

// A queue ID from a log may end in a colon.
std::string id_in(std::string_view text) {
    constexpr std::size_t shortest = 6;
    constexpr std::size_t longest = 24;
    text = trim(text);
    if (text.ends_with(':')) text.remove_suffix(1);
    return is_word(text, "") && text.size() >= shortest && text.size() <= longest ? normal_message_id(std::string(text))
                                                                                  : "";
}

// Several processes write events, so their times alone do not tell which is the last word on a recipient.
std::pair<int, TimePoint> weight_of(const HistoryEvent& event) {
    if (event.kind == EventKind::delivered || event.kind == EventKind::bounced) return {2, event.time};
    return {event.kind == EventKind::held && event.by.empty() ? 0 : 1, event.time};
}

// Keeps the deciding event for each recipient of each message.
class FateTable {
public:
    void add(const HistoryEvent& event) {
        if (event.kind == EventKind::dry_run || event.kind == EventKind::froze) return;
        // A restored message may have another ID, but not another queue ID. Mail that is refused early has neither.
        std::string message = event.queue_id.empty() ? event.id : event.queue_id;
        if (message.empty()) message = std::to_string(by_recipient_.size());
        HistoryEvent single = event;
        for (const std::string& recipient : event.recipients.empty() ? std::vector<std::string>(1) : event.recipients) {
            single.recipients.assign(recipient.empty() ? 0 : 1, recipient);
            const auto [place, is_new] = by_recipient_.try_emplace({message, recipient}, single);
            HistoryEvent& known = place->second;
            if (!is_new && weight_of(known) < weight_of(single)) known = single;
            // Version 0.2 gave a returned message the relay's reply to its report.
            if (known.kind == EventKind::returned && known.reply.starts_with('2') && event.kind == EventKind::failed)
                std::tie(known.reply, known.reason) = std::tie(event.reply, event.reason);
        }
    }

    [[nodiscard]] std::size_t size() const { return by_recipient_.size(); }
    std::vector<HistoryEvent> take() {
        std::vector<HistoryEvent> events;
        events.reserve(size());
        for (auto& [name, event] : by_recipient_) events.push_back(std::move(event));
        std::ranges::stable_sort(events, std::greater(), &HistoryEvent::time);
        return events;
    }

private:
    std::map<std::pair<std::string, std::string>, HistoryEvent> by_recipient_;
};

std::string why_in_words(const HistoryEvent& event) {
    if (event.reply.empty()) return event.reason.empty() ? "" : ": " + event.reason;
    return ": " + event.reply + (event.reason.empty() ? "" : " (" + event.reason + ')');
}

RecipientFate fate_after(HistoryEvent event, bool has_outcomes) {
    const std::string at = " at " + rfc3339(event.time);
    const std::string why = why_in_words(event);
    const std::string by_rule = event.rule.empty() ? "" : " by the rule " + event.rule;
    const std::string next = has_outcomes ? ", and no receiver's final answer is known" : ", whose log has the rest";
    const auto fate = [&](FateKind kind, std::string text) {
        return RecipientFate{kind, std::move(event), std::move(text)};
    };
    switch (event.kind) {
    case EventKind::delivered:
        return fate(FateKind::delivered, "delivered" + (event.relay.empty() ? "" : " to " + event.relay) + at + why);
    case EventKind::bounced:
        return fate(FateKind::bounced, "bounced" + (event.relay.empty() ? "" : " by " + event.relay) + at + why);
    case EventKind::passed: return fate(FateKind::sent, "passed" + at + " to the MTA" + next);
    case EventKind::released: return fate(FateKind::sent, "released" + at + " to the MTA" + next + why);
    case EventKind::returned: return fate(FateKind::returned, "returned to its sender" + at + why);
    case EventKind::refused: return fate(FateKind::refused, "refused" + at + by_rule + why);
    case EventKind::discarded: return fate(FateKind::discarded, "accepted and dropped" + at + by_rule);
    case EventKind::deleted: return fate(FateKind::deleted, "deleted" + at + " by " + event.by);
    default: break;
    }
    const std::string last = boost::describe::enum_to_string(event.kind, "");
    return fate(FateKind::unknown, "not found in the queue; its last event is " + in_quotes(last) + at + why);
}

std::string standing_in_words(const Listing& mail) {
    std::string words = fmt::format("held since {}, as {}", rfc3339(mail.arrived), state_name(mail));
    if (!mail.reason.empty()) words += " (" + mail.reason + ')';
    if (mail.outlook.expected) words += "; it is expected to leave " + time_in_words(*mail.outlook.expected);
    if (mail.outlook.expires) words += "; it will expire " + time_in_words(*mail.outlook.expires);
    return words;
}

std::vector<std::string> caveats_of(const HistoryReach& reach, const std::map<RecordFile, TimePoint>& dropped_until) {
    if (!reach.least) return {};
    const auto start_of = [&](RecordFile file, Duration max_age) {
        return rfc3339(
            std::max(system_now() - max_age, dropped_until.contains(file) ? dropped_until.at(file) : TimePoint()));
    };
    const std::optional<Duration> passed = reach.least->passed_max_age;
    return {fmt::format("the history of held and refused mail goes back no further than {}",
                        start_of(RecordFile::history, reach.least->max_age)),
            passed ? fmt::format("mail that passed at once is recorded only for logins, and no further back than {}",
                                 start_of(RecordFile::passed, *passed))
                   : "mail that passed at once is only in the MTA's log, since [history] passed is off",
            "mail that was refused at MAIL has no recipient or subject, so only its login or sender finds it"};
}

std::vector<Listing> listed(const Admin& admin, Selection selection, bool has_outlooks,
                            std::vector<std::string>& warnings) {
    std::vector<Listing> mail;
    selection.skips_gone = true;
    QueueAdmin(admin).list_mail({.selection = std::move(selection), .has_outlooks = has_outlooks},
                                [&](const QueuePage& page, std::uint64_t) {
                                    mail.insert(mail.end(), page.mail.begin(), page.mail.end());
                                    warnings.insert(warnings.end(), page.warnings.begin(), page.warnings.end());
                                });
    return mail;
}

// Returns the held message that has this ID, in mailweir or the MTA. A queue that is down has none.
std::vector<Listing> held_as(const Admin& admin, const std::string& id) {
    std::vector<std::string> warnings;
    try {
        std::vector<Listing> mail = listed(admin, {.ids = {id}}, false, warnings);
        return mail.empty() && !time_in_message_id(id) ? listed(admin, {.queue_id = id}, false, warnings) : mail;
    } catch (const Failure& failure) {
        if (!failure.is_outage()) throw;
        return {};
    }
}

// No event of a message is much older than its ID.
std::optional<TimePoint> start_of_message(const std::string& id) {
    const auto time = time_in_message_id(id);
    return time && *time < system_now() + std::chrono::days(1) ? std::optional(*time - std::chrono::hours(1))
                                                               : std::nullopt;
}

}  // namespace

std::string TraceAdmin::message_named(std::string_view text) const {
    const std::string id = id_in(text);
    if (id.empty() || std::ranges::none_of(id, is_digit)) return "";
    if (const std::vector<Listing> held = held_as(*this, id); !held.empty()) return held.front().id;
    for (const auto& [event, node] :
         RecordAdmin(*this).history({.since = start_of_message(id), .who = {id}}, {.most = 10}).records)
        for (const std::string_view own :
             {std::string_view(event.id), std::string_view(event.queue_id), maillog::queue_id_in_reply(event.reply)})
            if (equal_ignoring_case(own, id)) return event.id.empty() ? event.queue_id : event.id;
    return "";
}

// Held mail is known even if the history has nothing of it.
void TraceAdmin::add_held_mail(const std::string& id, std::vector<HistoryEvent>& events) const {
    for (const Listing& mail : held_as(*this, id))
        events.push_back({.time = mail.arrived,
                          .id = mail.id,
                          .queue_id = mail.queue_id,
                          .user = mail.user,
                          .sender = mail.sender,
                          .recipients = mail.recipients,
                          .subject = mail.subject,
                          .client = mail.client});
}

std::vector<HistoryEvent> TraceAdmin::widen_to_message(const std::string& who, RecordQuery& query) const {
    std::vector<HistoryEvent> of_message;
    if (const std::string id = id_in(who); !id.empty() && std::ranges::any_of(id, is_digit)) {
        query.since = std::max(query.since, start_of_message(id));
        add_held_mail(id, of_message);
        for (const auto& [event, node] :
             RecordAdmin(*this).written_history({.since = query.since, .who = {id}}, {.most = 1}).records)
            of_message.push_back(event);
        // The recipients that the MTA has refused or kept have only the queue ID.
        query.who.push_back(id);
        for (const HistoryEvent& event : of_message)
            if (!event.queue_id.empty() && !equal_ignoring_case(event.user, id)) query.who.push_back(event.queue_id);
    }
    return of_message;
}

Trace TraceAdmin::trace(const TraceRequest& request) const {
    constexpr std::size_t events_in_page = 1000;
    const auto deadline = std::chrono::steady_clock::now() + request.time;
    const RecordAdmin records(*this);
    const HistoryReach reach = records.flush();
    RecordQuery query{.since = request.since, .who = {request.who}};
    const std::vector<HistoryEvent> of_message = widen_to_message(request.who, query);

    Trace trace{.unknowns = reach.warnings};
    FateTable table;
    RecordPage<HistoryEvent> page;
    for (const HistoryEvent& event : of_message) table.add(event);
    do {
        page = records.written_history(query, {page.next, std::min(events_in_page, 2 * request.most + 10)});
        for (const auto& [event, node] : page.records) table.add(event);
        trace.unknowns.insert(trace.unknowns.end(), page.warnings.begin(), page.warnings.end());
        if (trace.caveats.empty()) trace.caveats = caveats_of(reach, page.dropped_until);
    } while (!page.next.empty() && table.size() <= (request.only_sent ? TraceRequest::most_in_export : request.most) &&
             std::chrono::steady_clock::now() < deadline);

    for (HistoryEvent& event : table.take()) {
        RecipientFate fate = fate_after(std::move(event), reach.least && reach.least->has_outcomes);
        if (!request.only_sent || fate.kind == FateKind::sent || fate.kind == FateKind::delivered)
            trace.fates.push_back(std::move(fate));
    }
    trace.recipients = trace.fates.size();
    trace.has_more = !page.next.empty() || trace.fates.size() > request.most;
    if (!page.next.empty() && (request.only_sent || trace.fates.size() <= request.most))
        trace.unknowns.push_back("the history from before " + rfc3339(page.searched_until) + " has not been searched");
    if (!HistoryFilter::can_find(request.who))
        trace.unknowns.emplace_back("the history cannot tell which mail has passed under a key of this kind");
    trace.fates.resize(std::min(trace.fates.size(), request.most));
    settle_held(trace);
    std::ranges::sort(trace.unknowns);
    trace.unknowns.erase(std::ranges::unique(trace.unknowns).begin(), trace.unknowns.end());
    return trace;
}

// The recipients of one message may be in several states, and a listing has only one.
void TraceAdmin::settle_held(Trace& trace) const {
    std::multimap<std::pair<std::string, std::string>, RecipientFate*> open;
    std::set<std::string> ids;
    for (RecipientFate& fate : trace.fates) {
        if (fate.kind != FateKind::unknown || fate.event.recipients.empty()) continue;
        open.emplace(std::pair(fate.event.id, fate.event.recipients.front()), &fate);
        ids.insert(fate.event.id);
    }
    try {
        for (const MailState state : {MailState::paced, MailState::frozen, MailState::manual, MailState::delayed,
                                      MailState::retrying, MailState::failed}) {
            if (open.empty()) return;
            for (const Listing& mail :
                 listed(*this, {.ids = {ids.begin(), ids.end()}, .state = state}, true, trace.unknowns))
                for (const std::string& recipient : mail.recipients)
                    if (const auto found = open.extract({mail.id, recipient}))
                        std::tie(found.mapped()->kind, found.mapped()->text) =
                            std::pair(FateKind::held, standing_in_words(mail));
        }
    } catch (const Failure& failure) {
        if (!failure.is_outage()) throw;
        trace.unknowns.emplace_back("delayq does not answer, so which mail is held now is not known");
        for (const auto& [name, fate] : open) fate->text = "perhaps still held; it was at " + rfc3339(fate->event.time);
    }
}

Parameters<TraceRequest> trace_parameters(std::uint64_t most) {
    return {{{.name = "who",
              .help = "A login, an address, a key, a pattern, or an ID of mailweir's or the MTA's",
              .spelling = "WHO-OR-ID",
              .is_required = true},
             &TraceRequest::who},
            {{"since", "TIME", "From this time on, such as 2027-01-04T09:00:00Z, or 2h for two hours ago"},
             [](TraceRequest& request, const ArgumentValues& values) {
                 request.since = parse_time_or_age(values.front());
             }},
            {{"sent", "", "Only the recipients that have got the mail, or may yet get it from the MTA",
              Argument::Form::flag},
             &TraceRequest::only_sent},
            {lines_argument(TraceRequest().most, most, "How many recipients, the latest first; CSV has all"),
             &TraceRequest::most}};
}

std::string trace_as_csv(const Trace& trace) {
    std::string csv = csv_heading("time,recipient,fate,user,sender,subject,id,queue_id,text,client");
    for (const auto& [kind, event, text] : trace.fates)
        csv += csv_row({rfc3339(event.time), event.recipients.empty() ? "" : event.recipients.front(),
                        boost::describe::enum_to_string(kind, ""), event.user, event.sender, event.subject, event.id,
                        event.queue_id, text, event.client});
    return csv;
}

void describe(const RecipientFate& fate, JsonFields& fields) {
    const HistoryEvent& event = fate.event;
    fields.set_name("Fate");
    fields.add("time", event.time);
    fields.add("recipient", event.recipients.empty() ? std::nullopt : std::optional(event.recipients.front()),
               "Null for mail that was refused at MAIL");
    fields.add("fate", fate.kind, "`sent`: the MTA or a relay has it, and no final answer is known");
    fields.add("text", fate.text);
    fields.add("id", event.id);
    fields.add("queue_id", event.queue_id);
    fields.add("user", event.user);
    fields.add("sender", event.sender);
    fields.add("subject", event.subject);
    fields.add("client", event.client);
}

void describe(const Trace& trace, JsonFields& fields) {
    fields.set_name("Trace");
    fields.add("fates", trace.fates);
    fields.add("recipients", trace.recipients, "How many were found, which may be more than are listed");
    fields.add("has_more", trace.has_more);
    fields.add("warnings", trace.unknowns, "Why some may be missing");
    fields.add("caveats", trace.caveats, "What the history never has");
}

}  // namespace mailweir

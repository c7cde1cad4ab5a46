#include "admin/queue/why_admin.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "admin/keys/directive_admin.hpp"
#include "admin/keys/usage_rows.hpp"
#include "admin/queue/queue_walk.hpp"
#include "admin/queue/site_queue.hpp"
#include "common/control/call.hpp"
#include "delayq/protocol/mta_queue.hpp"
#include "limiter/service/key_requests.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {
namespace {

// The selections that the text may mean, the likeliest first.
std::vector<Selection> readings_of_who(const std::string& who) {
    for (const auto& [kind, member] :
         {std::pair{std::string_view("user:"), &Selection::user}, {"sender:", &Selection::sender}})
        if (lower_case(who).starts_with(kind) && who.find(',') == std::string::npos) {
            Selection selection;
            selection.*member = unescaped(who.substr(kind.size()));
            return {selection, {.key = who}};
        }
    return {{.ids = {normal_message_id(who)}},
            {.user = who},
            {.sender = who},
            {.key = who},
            {.queue_id = who},
            {.recipient = who}};
}

// Adds the selected mail that freezes hold in the MTA's own queue. Returns whether all nodes have answered.
bool add_mta_delays(const Admin& admin, Selection selection, Delays& delays) {
    selection.skips_gone = true;
    std::map<std::pair<MailState, CounterId>, Delay> by_cause;
    const QueueWalk walk{.selection = selection, .slice = {.after = std::string(mta_id_prefix)}};
    const QueueWalk::Result walked = walk.run(admin, [&](const QueuePage& page, std::uint64_t) {
        for (const Listing& mail : page.mail) {
            const CounterId counter = mail.holds.empty() ? CounterId() : mail.holds.front();
            const Delay first{.state = mail.state, .counter = counter, .reason = mail.reason, .id = mail.id};
            ++by_cause.try_emplace({mail.state, counter}, first).first->second.messages;
        }
    });
    for (auto& [cause, delay] : by_cause) delays.all.push_back(std::move(delay));
    for (const SilentNode& one : walked.silent) delays.warnings.push_back(one.text("its mail is left out"));
    return walked.silent.empty();
}

// Adds another node's mail to that which is late for the same reason.
void add_delay(std::vector<Delay>& all, Delay more) {
    const auto same = std::ranges::find_if(all, [&](const Delay& one) {
        return std::tie(one.state, one.counter, one.priority) == std::tie(more.state, more.counter, more.priority);
    });
    if (same == all.end()) return all.push_back(std::move(more));
    same->messages += more.messages;
    same->will_expire += more.will_expire;
    same->needed += more.needed;
    same->id = std::min(same->id, more.id);
    same->last_expected = std::max(same->last_expected, more.last_expected);
    if (more.expected) keep_earliest(same->expected, *more.expected);
    if (more.expires) keep_earliest(same->expires, *more.expires);
}

// The other nodes' mail takes room too, whoever has sent it.
Amounts needed_by_all_queues(Nodes& nodes, const CounterId& counter) {
    const AskDelays request{{.key = key_as_typed(counter.key)}};
    Amounts needed;
    for (const auto& [node, delays] : nodes.ask(nodes.with_queues(), NodePart::delayq, request).replies)
        for (const Delay& delay : delays.all)
            if (delay.counter == counter) needed += delay.needed;
    return needed;
}

// As NAME=VALUE.
std::vector<std::string> least_limits_of(const Raise& raise) {
    std::vector<std::string> limits;
    for (const Raise::Limit& limit : raise.limits)
        if (limit.least) limits.push_back(limit.now.id.name() + '=' + *limit.least);
    return limits;
}

std::string cause_in_words(const DelayReport& report) {
    const Delay& delay = report.delay;
    const auto& [rule, key] = delay.counter;
    const char* const is = delay.messages == 1 ? "is" : "are";
    const std::string mail = counted(delay.messages, "message");
    const std::string reason = delay.reason.empty() ? "" : ": " + delay.reason;
    switch (delay.state) {
    case MailState::frozen:
        return fmt::format("{} {} frozen, with all mail of {}{}.", mail, is,
                           report.incident.empty() ? key : report.incident, reason);
    case MailState::failed: return fmt::format("{} {} kept as failed{}.", mail, is, reason);
    case MailState::retrying: return fmt::format("{} {} waiting for another try{}.", mail, is, reason);
    case MailState::manual:
        return fmt::format("{} {} waiting for an operator{}.", mail, is,
                           reason.empty() ? ", by the rule " + rule : reason);
    case MailState::delayed:
    case MailState::paced: break;
    }
    if (report.limits.empty())
        return fmt::format("{} {} delayed{}.", mail, is, rule.empty() ? "" : " by the rule " + rule);
    return fmt::format("{} {} waiting for the rule {}, under which {} has used {}.", mail, is, rule, key,
                       fmt::join(report.limits, " and "));
}

std::vector<std::string> delay_in_words(const DelayReport& report) {
    const Delay& delay = report.delay;
    std::vector sentences{cause_in_words(report)};
    const char* const first = delay.messages == 1 ? "It" : "The first";
    if (!delay.priority.empty()) sentences.push_back(fmt::format("Such mail has the priority {}.", delay.priority));
    if (delay.place) sentences.push_back(fmt::format("{} is number {} in line.", first, *delay.place));
    if (delay.expected)
        sentences.push_back(
            fmt::format("{} is expected to leave {}.", delay.place ? "It" : first, time_in_words(*delay.expected)));
    if (delay.last_expected && delay.messages - delay.will_expire > 1)
        sentences.push_back(fmt::format("The last {} {}.",
                                        delay.will_expire > 0 ? "that gets room leaves" : "is expected",
                                        time_in_words(*delay.last_expected)));
    if (delay.expires)
        sentences.push_back(fmt::format("{} will expire and be {}, {}{}.", counted(delay.will_expire, "message"),
                                        delay.is_returned ? "returned" : "kept as failed",
                                        delay.will_expire > 1 ? "the first " : "", time_in_words(*delay.expires)));
    for (const Raise& raise : report.raises)
        if (raise.counter != delay.counter)
            sentences.push_back(fmt::format("The rule {} has no room for all of it either.", raise.counter.rule));
    if (report.paused && delay.state < MailState::manual)
        sentences.emplace_back("The queue is paused, so nothing leaves.");
    return sentences;
}

std::string command_for(const DelayReport& report) {
    const Delay& delay = report.delay;
    if (delay.state == MailState::frozen)
        return "mailweir thaw " + shell_word(report.incident.empty() ? delay.counter.key : report.incident);
    if (report.paused && delay.state < MailState::manual) return "mailweir queue resume";
    std::vector<std::string> overrides;
    overrides.reserve(report.raises.size());
    for (const Raise& raise : report.raises)
        overrides.push_back(fmt::format("mailweir override set {} {} {} --for 1d", raise.counter.rule,
                                        shell_word(raise.counter.key), fmt::join(least_limits_of(raise), " ")));
    if (!overrides.empty()) return fmt::to_string(fmt::join(overrides, " && "));
    if (delay.state == MailState::retrying) return "mailweir queue flush";
    return delay.messages == 1 ? "mailweir queue release " + delay.id : "";
}

}  // namespace

std::string time_in_words(TimePoint time) {
    Duration wait = std::chrono::round<std::chrono::seconds>(time - system_now());
    if (wait > std::chrono::hours(1)) wait = std::chrono::round<std::chrono::minutes>(wait);
    return wait > Duration() ? fmt::format("at {}, in {}", rfc3339(time), format_duration(wait)) : "now";
}

std::string advice_on_approval(const DelayReport& report) {
    if (!report.may_be_approved) return "";
    return "If all the key's mail is genuine, one step frees it: mailweir approve " +
           shell_word(report.delay.counter.key);
}

WithWarnings<std::vector<DelayReport>> WhyAdmin::why(const WhyRequest& request) const {
    std::set<std::string> warnings;
    for (const Selection& selection : readings_of_who(std::string(trim(request.who)))) {
        DelayReports found = delays_of(selection);
        if (!found.all.empty()) return {std::move(found.all), std::move(found.warnings)};
        if (!found.is_complete) warnings.insert(found.warnings.begin(), found.warnings.end());
    }
    return {{}, {warnings.begin(), warnings.end()}};
}

DelayReports WhyAdmin::delays_of(Selection selection, std::optional<Duration> time) const {
    constexpr std::uint64_t most_by_id = 10'000;
    constexpr std::size_t most_reports = 20;
    selection.scope = actor().scope;
    Delays delays;
    DelayReports reports;
    try {
        // These differ within a class of mail, so each message is looked up.
        const bool is_by_id = selection.queue_id || selection.recipient;
        if (is_by_id) {
            const auto note_ids = [&](const QueuePage& page, std::uint64_t) {
                for (const Listing& mail : page.mail) selection.ids.push_back(mail.id);
            };
            const QueueWalk::Result found =
                QueueWalk{.selection = selection, .slice = {.most = most_by_id, .time = time}}.run(*this, note_ids);
            reports.is_complete = found.silent.empty() && (found.next.empty() || is_in_mta_queue(found.next));
            if (!found.next.empty() && !is_in_mta_queue(found.next))
                delays.warnings.push_back(fmt::format("held mail that came after {} has not been searched",
                                                      rfc3339(time_in_message_id(found.next).value_or(TimePoint()))));
            for (const SilentNode& one : found.silent) delays.warnings.push_back(one.text("its mail is left out"));
        }
        if (!is_by_id || !selection.ids.empty())
            reports.is_complete = find_delays({selection, time.has_value()}, delays) && reports.is_complete;
    } catch (const Failure& failure) {
        if (failure.exit_code() != EX_USAGE) throw;  // which only means that the text is not of this kind
    }

    std::set<std::string> keys;
    for (const Delay& delay : delays.all) {
        reports.messages += delay.messages;
        if (delay.state == MailState::paced && !delay.counter.key.empty()) keys.insert(key_as_typed(delay.counter.key));
    }
    const std::set<std::string> shared = keys_in_several_queues(nodes(), keys);
    for (const Delay& delay : std::span(delays.all).first(std::min(most_reports, delays.all.size())))
        reports.all.push_back(report_on(
            delay, delays.paused, delay.state == MailState::paced && shared.contains(key_as_typed(delay.counter.key))));
    if (delays.all.size() > most_reports)
        delays.warnings.push_back(
            fmt::format("this leaves out {} with less mail", counted(delays.all.size() - most_reports, "reason")));
    const std::set<std::string> distinct(delays.warnings.begin(), delays.warnings.end());
    reports.warnings.assign(distinct.begin(), distinct.end());
    return reports;
}

bool WhyAdmin::find_delays(const AskDelays& request, Delays& delays) const {
    NodeReplies<Delays> answers = nodes().ask(nodes().with_queues(), NodePart::delayq, request);
    answers.require_any();
    answers.add_warnings("its mail is left out", delays.warnings);
    for (auto& [node, of_node] : answers.replies) {
        for (Delay& delay : of_node.all) add_delay(delays.all, std::move(delay));
        delays.paused = delays.paused || of_node.paused;
        std::ranges::move(of_node.warnings, std::back_inserter(delays.warnings));
    }
    std::ranges::stable_sort(delays.all, std::greater(), &Delay::messages);
    return add_mta_delays(*this, request.selection, delays) && answers.silent.empty();
}

DelayReport WhyAdmin::report_on(const Delay& delay, bool paused, bool shares_room) const {
    DelayReport report{delay, paused};
    Delay& own = report.delay;
    const std::string& key = own.counter.key = key_as_typed(delay.counter.key);
    const bool may_see_key = !key.empty() && actor().scope.has_typed(key);
    if (shares_room) own.needed = needed_by_all_queues(nodes(), delay.counter);
    if (delay.state == MailState::paced && delay.place && may_see_key) add_raises(report, delay.counter);
    if (shares_room)
        std::tie(own.place, own.expected, own.last_expected) = std::tuple(std::nullopt, std::nullopt, std::nullopt);
    try {
        if (delay.state == MailState::frozen)
            for (const Directive& freeze : DirectiveAdmin(*this).freezes_over(key))
                if (report.incident.empty()) report.incident = freeze.counter.key;
    } catch (const Failure& failure) {
        if (!failure.is_outage()) throw;
    }
    if (may_see_key || actor().scope.is_whole_site()) report.command = command_for(report);
    report.may_be_approved = (delay.state == MailState::frozen || delay.state == MailState::paced) && may_see_key &&
                             !report.command.empty() && is_of_sending_side(per_of(key));
    report.sentences = delay_in_words(report);
    if (shares_room) report.sentences.push_back(fmt::format("Its time is not known: {}.", shared_room));
    return report;
}

// A rule that has room now may still hold the mail once the first lets it all go, so each that applies to it is
// checked.
void WhyAdmin::add_raises(DelayReport& report, const CounterId& counter) const {
    ControlClient milter = milter_client();
    std::vector<Usage> rows = call(milter, AskCountersOfKeys{{counter.key}});
    std::erase_if(rows, [&](const Usage& row) { return row.counter != counter; });
    const auto comes_next = [&](const Usage& row) {
        const bool is_own = row.counter.key == counter.key ||
                            (is_of_sending_side(per_of(counter.key)) && is_of_sending_side(per_of(row.counter.key)));
        return row.paces && row.counter != counter && is_own && row.id.is_on_mail();
    };
    for (const RuleFinding& rule : call(milter, AskExplanation{report.delay.message}).rules) {
        if (rule.why_not.empty()) std::ranges::copy_if(rule.usage, std::back_inserter(rows), comes_next);
    }
    for (Usage& row : rows) row.counter.key = key_as_typed(row.counter.key);
    keep_in_scope(rows, actor().scope, milter);
    for (const Usage& row : rows)
        if (row.counter == report.delay.counter && row.limit != unlimited) report.limits.push_back(row.text());
    report.raises = raises_for(rows, report.delay.needed);
    std::erase_if(report.raises, [](const Raise& raise) { return least_limits_of(raise).empty(); });
}

Parameters<WhyRequest> why_parameters() {
    return {{{.name = "who",
              .help = "A login, a sender, a key, a recipient, or a message's ID in mailweir or the MTA",
              .spelling = "WHO-OR-ID",
              .is_required = true},
             &WhyRequest::who}};
}

void describe(const DelayReport& report, JsonFields& fields) {
    const Delay& delay = report.delay;
    fields.set_name("Delay");
    fields.add("state", delay.state);
    fields.add("rule", delay.counter.rule, "The rule that keeps the mail waiting the longest");
    fields.add("key", delay.counter.key);
    fields.add("reason", delay.reason, "If the state and the rule do not explain it");
    fields.add("priority", null_if_empty(delay.priority));
    fields.add("messages", delay.messages);
    fields.add("id", delay.id, "Of the first message");
    fields.add("place", delay.place, "Of the first message in line, from 1");
    fields.add("expected", delay.expected, "When the first message will leave if no new mail comes");
    fields.add("last_expected", delay.last_expected, "When the last will that gets room");
    fields.add("will_expire", delay.will_expire, "How many will not get room within their lifetime");
    fields.add("expires", delay.expires, "When the first of those expires");
    fields.add("paused", report.paused);
    const bool raises_own = !report.raises.empty() && report.raises.front().counter == delay.counter;
    fields.add("override", raises_own ? least_limits_of(report.raises.front()) : std::vector<std::string>(),
               "The limits, as NAME=VALUE, with which the rule would let it all go now");
    fields.add("raises", report.raises, "With all of these, it has room now under its own rule and the key's others");
    fields.add("incident", null_if_empty(report.incident), "The key of the freeze that holds it");
    fields.add("may_be_approved", report.may_be_approved, "An approval of `key` would free it");
    fields.add("command", null_if_empty(report.command), "What would free it");
    fields.add("sentences", report.sentences, "The cause comes first");
    fields.add("text", trim(fmt::format("{} {}", fmt::join(report.sentences, " "), advice_on_approval(report))));
}

}  // namespace mailweir

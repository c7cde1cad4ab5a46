#include "admin/queue/why_admin.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "admin/queue/queue_walk.hpp"
#include "common/control/call.hpp"
#include "delayq/protocol/mta_queue.hpp"
#include "limiter/service/key_requests.hpp"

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

// Adds the selected mail that freezes hold in the MTA's own queue.
void add_mta_delays(const StateDir& state, const Actor& actor, Selection selection, Delays& delays) {
    selection.skips_gone = true;
    std::map<std::pair<MailState, CounterId>, Delay> by_cause;
    const QueueWalk walk{.selection = selection, .slice = {.after = std::string(mta_id_prefix)}};
    walk.run(state, actor, [&](const QueuePage& page, std::uint64_t) {
        for (const Listing& mail : page.mail) {
            const CounterId counter = mail.holds.empty() ? CounterId() : mail.holds.front();
            const Delay first{.state = mail.state, .counter = counter, .reason = mail.reason, .id = mail.id};
            ++by_cause.try_emplace({mail.state, counter}, first).first->second.messages;
        }
    });
    for (auto& [cause, delay] : by_cause) delays.all.push_back(std::move(delay));
}

// Returns the limit with which the row would leave room for all the delayed mail, or nothing if it does so now.
std::optional<std::string> limit_for_all(const Usage& row, const Delay& delay) {
    const unsigned reserve = row.reserve;
    if (row.limit == unlimited) return std::nullopt;
    if (!row.id.is_on_mail()) return row.full ? std::optional("unlimited") : std::nullopt;
    const std::uint64_t wanted = ((row.used + delay.needed[row.id.metric()]) * 100 + 99 - reserve) / (100 - reserve);
    if (wanted <= row.limit) return std::nullopt;
    // A ramp or a back-off would take its share of any number.
    const bool is_lowered = row.ramp_ends || row.backed_off_from;
    return is_lowered || wanted > row.id.descriptor().highest ? "unlimited" : std::to_string(wanted);
}

std::string time_in_words(TimePoint time) {
    const Duration wait = std::chrono::round<std::chrono::seconds>(time - system_now());
    return wait > Duration() ? fmt::format("at {}, in {}", rfc3339(time), format_duration(wait)) : "now";
}

std::string cause_in_words(const DelayReport& report) {
    const Delay& delay = report.delay;
    const auto& [rule, key] = delay.counter;
    const char* const is = delay.messages == 1 ? "is" : "are";
    const std::string mail = counted(delay.messages, "message");
    const std::string reason = delay.reason.empty() ? "" : ": " + delay.reason;
    switch (delay.state) {
    case MailState::frozen: return fmt::format("{} {} frozen, with all mail of {}{}.", mail, is, key, reason);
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
        sentences.push_back(fmt::format("{} is expected to leave {}.", first, time_in_words(*delay.expected)));
    if (delay.last_expected && delay.messages - delay.will_expire > 1)
        sentences.push_back(fmt::format("The last {} {}.",
                                        delay.will_expire > 0 ? "that gets room leaves" : "is expected",
                                        time_in_words(*delay.last_expected)));
    if (delay.expires)
        sentences.push_back(fmt::format("{} will expire and be {}, {}{}.", counted(delay.will_expire, "message"),
                                        delay.is_returned ? "returned" : "kept as failed",
                                        delay.will_expire > 1 ? "the first " : "", time_in_words(*delay.expires)));
    if (const bool is_stopped = delay.state == MailState::frozen || delay.state == MailState::paced;
        is_stopped && !report.command.empty() && !delay.counter.key.empty() &&
        is_of_sending_side(per_of(delay.counter.key)))
        sentences.push_back("If all the key's mail is genuine, one step frees it: mailweir approve " +
                            shell_word(delay.counter.key));
    if (report.paused && delay.state < MailState::manual)
        sentences.emplace_back("The queue is paused, so nothing leaves.");
    return sentences;
}

std::string command_for(const DelayReport& report) {
    const Delay& delay = report.delay;
    const std::string key = shell_word(delay.counter.key);
    if (delay.state == MailState::frozen) return "mailweir thaw " + key;
    if (report.paused && delay.state < MailState::manual) return "mailweir queue resume";
    if (!report.override.empty())
        return fmt::format("mailweir override set {} {} {} --for 1d", delay.counter.rule, key,
                           fmt::join(report.override, " "));
    if (delay.state == MailState::retrying) return "mailweir queue flush";
    return delay.messages == 1 ? "mailweir queue release " + delay.id : "";
}

}  // namespace

WithWarnings<std::vector<DelayReport>> WhyAdmin::why(const WhyRequest& request) const {
    constexpr std::size_t most_reports = 20;
    Delays delays = find_delays(std::string(trim(request.who)));
    WithWarnings<std::vector<DelayReport>> answer{.warnings = std::move(delays.warnings)};
    for (const Delay& delay : std::span(delays.all).first(std::min(most_reports, delays.all.size())))
        answer.value.push_back(report_on(delay, delays.paused));
    if (delays.all.size() > most_reports)
        answer.warnings.push_back(
            fmt::format("this leaves out {} with less mail", counted(delays.all.size() - most_reports, "reason")));
    return answer;
}

Delays WhyAdmin::find_delays(const std::string& who) const {
    constexpr std::uint64_t most_by_id = 10'000;
    ControlClient sidecar("delayq", state().delayq_control(), std::chrono::minutes(1));
    for (Selection selection : readings_of_who(who)) {
        selection.scope = actor().scope;
        try {
            bool is_cut = false;
            // These differ within a class of mail, so each message is looked up.
            if (selection.queue_id || selection.recipient) {
                const auto note_ids = [&](const QueuePage& page, std::uint64_t) {
                    for (const Listing& mail : page.mail) selection.ids.push_back(mail.id);
                };
                is_cut = !QueueWalk{.selection = selection, .slice = {.most = most_by_id}}
                              .run(state(), actor(), note_ids)
                              .next.empty();
                if (selection.ids.empty()) continue;
            }
            Delays delays = call(sidecar, AskDelays{selection});
            add_mta_delays(state(), actor(), selection, delays);
            if (is_cut) delays.warnings.push_back(fmt::format("this is only the oldest {} messages", most_by_id));
            if (!delays.all.empty()) return delays;
        } catch (const Failure& failure) {
            if (failure.exit_code() != EX_USAGE) throw;  // which only means that the text is not of this kind
        }
    }
    return {};
}

DelayReport WhyAdmin::report_on(const Delay& delay, bool paused) const {
    DelayReport report{delay, paused};
    report.delay.counter.key = key_as_typed(delay.counter.key);
    const bool may_see_key = actor().scope.is_whole_site() || actor().scope.has_typed(report.delay.counter.key);
    if (delay.state == MailState::paced && delay.place && may_see_key) {
        ControlClient milter = milter_client();
        for (const Usage& row : call(milter, AskCountersOfKeys{{delay.counter.key}})) {
            if (row.counter != delay.counter || row.limit == unlimited) continue;
            report.limits.push_back(row.text());
            if (const auto limit = limit_for_all(row, delay)) report.override.push_back(row.id.name() + '=' + *limit);
        }
    }
    if (may_see_key) report.command = command_for(report);
    report.sentences = delay_in_words(report);
    return report;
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
    fields.add("override", report.override, "The limits, as NAME=VALUE, with which the rule would let it all go now");
    fields.add("command", null_if_empty(report.command), "What would free it");
    fields.add("text", fmt::to_string(fmt::join(report.sentences, " ")));
}

}  // namespace mailweir

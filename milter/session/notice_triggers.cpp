#include "milter/session/notice_triggers.hpp"

#include <algorithm>
#include <map>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "delayq/protocol/mta_queue.hpp"
#include "limiter/decision/freeze.hpp"

namespace mailweir {
namespace {

std::string backlog_in_words(const Amounts& waiting, const Rule& rule) {
    const Amounts threshold = rule.freeze_backlog.value_or(no_limits);
    const std::string messages = "it has " + counted(waiting.count, "message");
    if (waiting.count >= threshold.count) return messages + " waiting";
    return messages + " for " + counted(waiting.recipients, "recipient") + " waiting" +
           (reaches(waiting, threshold) ? "" : ", more than can leave within the lifetime");
}

}  // namespace

void NoticeTriggers::refused(const Rules& rules, const Refusal& refusal, const Message& message) {
    const Rule* rule = rules.find(refusal.counter.rule);
    // A message that is too large, or that a rule in doubt has put off, need not have used up anything.
    if (rule != nullptr && rule->has_counters() && rule->refuses() && refusal.code != 552 && refusal.status != "4.3.0")
        tell(Event::limit, rules, refusal.counter, message, {.action = "refused"});
}

void NoticeTriggers::accepted(const Rules& rules, const Verdict& verdict, const Envelope& envelope) {
    for (const CounterId& counter : verdict.warnings) tell(Event::warning, rules, counter, envelope.message);
    std::set<CounterId> limits_met;
    for (const CounterId& counter : verdict.limits_met()) limits_met.insert(counter.of_rule());
    for (const CounterId& counter : tally_excess(rules, verdict, store_)) {
        const std::string reason = "it has offered " + counted(rules.find(counter.rule)->freeze_after, "message");
        freeze(rules, {counter, reason + " past the limit", envelope.arrived}, envelope);
        limits_met.erase(counter);
    }
    for (const CounterId& counter : limits_met) tell_of_delay(rules, counter, verdict, envelope);
}

// A user is told when a backlog begins, and not again while it lasts.
void NoticeTriggers::tell_of_delay(const Rules& rules, const CounterId& counter, const Verdict& verdict,
                                   const Envelope& envelope) {
    Notice notice{.action = "delayed", .id = envelope.id, .subjects = {envelope.subject.value_or("")}};
    Duration wait{};
    bool needs_operator = false;
    for (const HeldRecipients& held : verdict.held) {
        for (const std::uint32_t at : held.recipients) notice.recipients.push_back(envelope.message.recipients.at(at));
        for (const Hold& hold : held.holds) {
            wait = std::max(wait, hold.wait);
            needs_operator = needs_operator || hold.kind >= HoldKind::manual ||
                             (hold.kind == HoldKind::paced && hold.wait > rules.lifetime);
        }
    }
    if (!needs_operator) notice.expected = envelope.arrived + wait;
    const auto is_of_rule = [&](const DrainedCounter& flag) { return flag.counter.of_rule() == counter; };
    tell(Event::limit, rules, counter, envelope.message, notice,
         !rules.find(counter.rule)->paces() || std::ranges::any_of(verdict.new_backlog_flags, is_of_rule));
}

void NoticeTriggers::discarded(const Rules& rules, const Verdict& discards, const Message& message) {
    for (const CounterId& counter : discards.warnings) tell(Event::warning, rules, counter, message);
    for (const CounterId& counter : discards.limits_met())
        tell(Event::limit, rules, counter.of_rule(), message, {.action = "discarded"});
}

bool NoticeTriggers::backlog_reached(const Rules& rules, const ReportBacklog& report, TimePoint now) {
    if (rules.directives->thawed_at(report.counter.key) > report.thawed) return true;
    const BacklogVerdict verdict = judge_backlog(rules, report.counter, report.waiting, store_);
    if (verdict == BacklogVerdict::freeze)
        freeze(rules,
               {report.counter, backlog_in_words(report.waiting.amounts, *rules.find(report.counter.rule)),
                report.waiting.oldest},
               {.id = report.id, .queue_id = report.queue_id, .arrived = now, .message = report.message});
    return verdict != BacklogVerdict::in_doubt;
}

void NoticeTriggers::source_fails(const SourceStatus& source) {
    const std::string effect = source.read_at ? "What it had at " + rfc3339(*source.read_at) + " stays in force"
                                              : "The rules have nothing from it";
    notifier_.notify(Event::source_failed, "source:" + source.name, {},
                     [&] { return Notice{.reason = source.trouble + ". " + effect, .source = source.name}; });
}

void NoticeTriggers::blocklisted(const std::string& provider, const std::string& reply) {
    const std::string key = key_part({KeyField::Kind::provider}, provider);
    log_.warning("blocklisted", {{"key", key_as_typed(key)}, {"reply", reply}});
    notifier_.notify(Event::blocklisted, key, {}, [&] { return Notice{.counter = {"", key}, .reason = reply}; });
}

void NoticeTriggers::queue_fills(const std::string& key, const std::string& reason) {
    notifier_.notify(Event::queue_full, key, {}, [&] { return Notice{.counter = {"", key}, .reason = reason}; });
}

void NoticeTriggers::gather(const Rules& rules, const Verdict& verdict, const Envelope& envelope,
                            std::string_view subject) {
    std::map<std::string, Duration> periods;  // by key
    const auto add = [&](const CounterId& counter) {
        const Rule& rule = *rules.find(counter.of_rule().rule);
        if (rule.freezes() && !rule.dry_run) periods[counter.key] = std::max(periods[counter.key], rule.period.length);
    };
    std::ranges::for_each(verdict.offered_past_limit, add);
    std::ranges::for_each(verdict.limits_met(), add);
    for (const auto& [key, period] : periods)
        evidence_.gather(key, rules.directives->thawed_at(key), period, Origin(envelope.message, rules.addresses),
                         verdict, subject, envelope.arrived);
}

void NoticeTriggers::would_freeze(const CounterId& counter, const Envelope& envelope) {
    const LogFields fields{{"would", "freeze"}, {"rule", counter.rule}, {"key", key_as_typed(counter.key)}};
    log_.about(envelope.queue_id).info("dry_run", fields);
    note_freeze(HistoryEvent::Kind::dry_run, fields, envelope);
}

void NoticeTriggers::note_freeze(HistoryEvent::Kind kind, const LogFields& fields, const Envelope& envelope) {
    HistoryEvent event = HistoryEvent::of(kind, envelope.message, {}, fields);
    event.id = envelope.id;
    event.queue_id = envelope.queue_id;
    note_in_history_(std::move(event));
}

void NoticeTriggers::freeze(const Rules& rules, const Cause& cause, const Envelope& envelope) {
    const CounterId& counter = cause.counter;
    const Rule& rule = *rules.find(counter.rule);
    const Log log = log_.about(envelope.queue_id);
    if (rule.dry_run) return would_freeze(counter, envelope);

    Directive directive = freeze_by_rule(counter);
    std::unique_lock lock(freezing_);
    // A scope's freeze holds only that scope's mail.
    if (const auto known = rules.directives->find(directive); known && known->in_force && known->scope.is_whole_site())
        return;
    Evidence evidence = evidence_.find(counter.key, rules.directives->thawed_at(counter.key),
                                       Origin(envelope.message, rules.addresses));
    set_evidence(rules, cause, evidence, envelope.message, directive);
    directive.owner = key_as_typed(rules.owner_to_learn(envelope.message));
    passed_.flush();  // so that the sidecar finds all mail that has passed
    try {
        rules.directives->order(directive, envelope.arrived);
    } catch (const std::exception& error) {
        log.error("error", {{"reason", error.what()}, {"effect", "the freeze is not saved yet"}});
    }
    lock.unlock();
    const LogFields fields{{"rule", rule.name}, {"key", key_as_typed(counter.key)}, {"reason", cause.reason}};
    log.warning("freeze", fields);
    note_freeze(HistoryEvent::Kind::froze, fields, envelope);

    if (!others_ || !others_->are_there()) return announce_freeze(rules, directive, evidence, envelope);
    // The freeze is in force already. Only its notice waits for the other nodes.
    directive.changed = rules.directives->find(directive).value_or(directive).changed;
    others_->run_later([this, cause, evidence, envelope, directive](const Rules& rules_then) mutable {
        if (rules_then.find(cause.counter.rule) == nullptr) return;
        add_other_nodes_evidence(rules_then, cause, evidence, envelope.message, directive);
        announce_freeze(rules_then, directive, evidence, envelope);
    });
}

void NoticeTriggers::set_evidence(const Rules& rules, const Cause& cause, const Evidence& evidence,
                                  const Message& message, Directive& freeze) {
    // The first mail of the incident fitted the limit.
    freeze.began = std::min(evidence.first, cause.first_seen) - rules.find(cause.counter.rule)->period.length;
    std::optional<StrangerCounts> strangers = strangers_of(rules, message, *freeze.began);
    if (strangers) strangers->held = evidence.strangers_held;
    freeze.evidence = {cause.reason,       evidence.clients,  evidence.networks,
                       evidence.countries, evidence.subjects, strangers};
}

// The new record is only just newer than the freeze, so that a thaw in the meantime still wins.
void NoticeTriggers::add_other_nodes_evidence(const Rules& rules, const Cause& cause, Evidence& evidence,
                                              const Message& message, Directive& freeze) {
    const std::vector<Evidence> others = others_ ? others_->evidence_of(cause.counter.key) : std::vector<Evidence>();
    if (others.empty()) return;
    for (const Evidence& other : others) evidence.add(other);
    set_evidence(rules, cause, evidence, message, freeze);
    freeze.changed += Duration(1);
    try {
        rules.directives->merge({freeze});
    } catch (const std::exception& error) {
        log_.error("error", {{"reason", error.what()}, {"effect", "the freeze's evidence is not saved yet"}});
    }
}

void NoticeTriggers::announce_freeze(const Rules& rules, const Directive& freeze, const Evidence& evidence,
                                     const Envelope& envelope) {
    const CounterId& counter = freeze.counter;
    const Rule& rule = *rules.find(counter.rule);
    const FreezeEvidence stored = freeze.evidence.value_or(FreezeEvidence());
    const Notice notice{
        .id = envelope.id,
        .reason = stored.reason,
        .clients = evidence.clients,
        .networks = evidence.networks,
        .countries = evidence.countries,
        .subjects = evidence.subjects,
        .strangers = stored.strangers,
        .main_client = evidence.main_client,
        .mta_queue = passed_.is_on() ? std::string(with_mta_helper) : without_mta_helper(envelope.message.sender)};
    if (!rule.on_freeze.empty()) notifier_.run_freeze_program(described(rules, counter, envelope.message, notice));
    tell(Event::freeze, rules, counter, envelope.message, notice);
}

std::optional<StrangerCounts> NoticeTriggers::strangers_of(const Rules& rules, const Message& message,
                                                           TimePoint since) {
    const std::string owner = rules.owner_to_learn(message);
    if (owner.empty()) return std::nullopt;
    const CorrespondentCount count = store_.count_correspondents({owner, since}, rules.correspondents.memory);
    const auto days = std::chrono::ceil<std::chrono::days>(std::max(since - count.earliest, Duration())).count();
    return StrangerCounts{.since = since,
                          .let_out = count.gained,
                          .known_before = count.known - count.gained,
                          .days_before = static_cast<std::uint64_t>(days)};
}

Notice NoticeTriggers::described(const Rules& rules, const CounterId& counter, const Message& message, Notice notice) {
    notice.counter = counter;
    notice.user = message.user;
    notice.sender = message.sender;
    notice.usage = usage_of(rules, store_, {&counter, 1});
    key_users_.complete(notice.usage, store_.now());
    if (notice.clients.empty()) notice.clients = {client_in_words(message)};
    if (notice.recipients.empty()) notice.recipients = message.recipients;
    if (!notice.strangers) notice.strangers = strangers_of(rules, message, rules.start_of_incident(store_.now()));
    return notice;
}

void NoticeTriggers::tell(Event event, const Rules& rules, const CounterId& counter, const Message& message,
                          const Notice& notice, bool is_news_to_user) {
    const Rule& rule = *rules.find(counter.rule);
    // A user's notice goes to the login's address and never to the envelope sender, which anyone can choose.
    const Audience audience{rule.tells_postmaster,
                            rule.tells_user && is_news_to_user ? address_of_login(message.user, rules.addresses) : ""};
    notifier_.notify(event, counter.key, audience, [&] { return described(rules, counter, message, notice); });
}

}  // namespace mailweir

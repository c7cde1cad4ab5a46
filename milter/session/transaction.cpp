#include "milter/session/transaction.hpp"

#include <fmt/format.h>

#include "common/base/losses.hpp"
#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/mail/mime.hpp"
#include "common/mail/report.hpp"
#include "limiter/decision/charge_log.hpp"
#include "limiter/decision/decide.hpp"
#include "limiter/decision/deferral.hpp"
#include "limiter/decision/dry_run.hpp"
#include "limiter/decision/learning.hpp"
#include "limiter/decision/provider_wait.hpp"
#include "limiter/decision/refusal.hpp"
#include "milter/session/accept_log.hpp"
#include "milter/session/targets.hpp"
#include "spool/attempt_file.hpp"

namespace mailweir {
namespace {

constexpr std::size_t max_kept_header = 4096;
constexpr std::size_t max_recipients = 10000;

std::optional<std::string> esmtp_argument(Arguments arguments, std::string_view name) {
    for (const std::string_view argument : arguments.subspan(1))
        if (equal_ignoring_case(argument.substr(0, argument.find('=')), name))
            return std::string(argument.substr(std::min(name.size() + 1, argument.size())));
    return std::nullopt;
}

Refusal refusal_for_recipients() {
    return {.code = 452,
            .status = "4.5.3",
            .text = fmt::format("A message may have {} recipients; send to fewer at a time", max_recipients)};
}

std::string why_held(const std::vector<Hold>& holds) {
    const Hold& strictest = *std::ranges::max_element(holds, {}, &Hold::kind);
    if (strictest.kind == HoldKind::frozen) return key_as_typed(strictest.key) + " is frozen";
    if (strictest.rule == deferred_rule) return "it waits until it is no longer tempfailed";
    if (strictest.rule == provider_wait().name) return "it waits until its provider is known";
    if (strictest.kind == HoldKind::manual) return "it waits for an operator";
    return strictest.kind == HoldKind::fixed ? "it waits for " + format_duration(strictest.wait)
                                             : "it waits for room under the limit";
}

Envelope with_sender(Envelope envelope, Arguments mail, const Rules& rules) {
    rules.locate(envelope.message);
    envelope.message.sender = mailbox_of(mail.front());
    envelope.options = {.body = esmtp_argument(mail, "BODY").value_or(""),
                        .ret = esmtp_argument(mail, "RET").value_or(""),
                        .envid = esmtp_argument(mail, "ENVID").value_or(""),
                        .smtputf8 = esmtp_argument(mail, "SMTPUTF8").has_value(),
                        .verp = esmtp_argument(mail, "XVERP"),
                        .requiretls = esmtp_argument(mail, "REQUIRETLS").has_value()};
    return envelope;
}

}  // namespace

Transaction::Transaction(const MilterServices& services, const Needs& met, Envelope envelope, Arguments mail)
    : services_(services),
      met_(met),
      rules_(services.limiter.rules()),
      envelope_(with_sender(std::move(envelope), mail, *rules_)),
      early_check_(*rules_, envelope_.message, services.limiter.store()) {
    awaits_identity_ = rules_->may_identify(envelope_.message);
    if (rules_->needs_providers(envelope_.message))
        provider_search_.emplace(services.providers, *rules_, services.before_long_wait);
}

std::optional<Refusal> Transaction::check_sender() {
    return met_.answer_to_mail ? refuse_early(early_check_.at_mail(), {}) : std::nullopt;
}

std::optional<Refusal> Transaction::add_recipient(Arguments rcpt, std::string target, Destination destination) {
    const std::string mailbox = mailbox_of(rcpt.front());
    // Sendmail sets no limit of its own. A refusal would strand mail from the sendmail command.
    if (envelope_.message.recipients.size() >= max_recipients && !envelope_.message.local) {
        has_dropped_recipients_ = !met_.answer_to_rcpt;
        if (has_dropped_recipients_) return std::nullopt;
        const Refusal refusal = refusal_for_recipients();
        log_refusal(LogLevel::info, refusal,
                    {.sender = envelope_.message.sender, .recipients = {mailbox}, .client = envelope_.message.client},
                    "");
        return refusal;
    }
    // The MTA sends one copy to a recipient that is named twice, and removes both namings together.
    if (!spellings_.contains(mailbox)) {
        if (provider_search_ && met_.answer_to_rcpt && early_check_.needs_providers()) {
            const std::string domain = recipient_domain_of(mailbox);
            const auto [provider, trouble] = provider_search_->find(domain);
            early_check_.add_provider(domain, provider, !trouble.empty());
        } else if (provider_search_) {
            provider_search_->begin(recipient_domain_of(mailbox));
        }
        if (met_.answer_to_rcpt)
            if (auto refusal = refuse_early(early_check_.at_recipient(mailbox), {mailbox})) return refusal;
        envelope_.message.recipients.push_back(mailbox);
        targets_.push_back(std::move(target));
        destinations_.push_back(destination);
        envelope_.recipient_options.push_back(
            {esmtp_argument(rcpt, "NOTIFY").value_or(""), esmtp_argument(rcpt, "ORCPT").value_or("")});
    }
    // To remove it, Sendmail needs the client's spelling, and Postfix one without a source route.
    spellings_[mailbox].insert({rcpt.front(), '<' + mailbox + '>'});
    return std::nullopt;
}

std::optional<Refusal> Transaction::refuse_early(std::optional<Refusal> refusal,
                                                 const std::vector<std::string>& recipients) {
    if (!refusal) return refusal;
    // A permanent refusal would return our own release to its sender. Wait for the end, when its attempt header shows
    // whether it is one.
    if (refusal->code >= 500 && services_.loop_detector.may_be_from(envelope_.message.sender)) {
        has_waived_recipient_ = has_waived_recipient_ || !recipients.empty();
        return std::nullopt;
    }
    log_refusal(LogLevel::info, *refusal,
                {.sender = envelope_.message.sender, .recipients = recipients, .client = envelope_.message.client}, "");
    services_.notices.refused(*rules_, *refusal, envelope_.message);
    return refusal;
}

void Transaction::add_header(std::string_view name, std::string_view value) {
    advance_to(Stage::headers);
    if (!secret_ && equal_ignoring_case(name, attempt_header)) secret_ = trim(value.substr(0, max_kept_header));
    if (capture_ && equal_ignoring_case(name, test_header)) is_test_mail_ |= services_.test_mail.claim(trim(value));
    if (subject_.empty() && equal_ignoring_case(name, "Subject")) subject_ = value.substr(0, max_kept_header);
    if (envelope_.message.local && script_.empty() && equal_ignoring_case(name, php_header))
        script_ = trim(value).substr(0, max_key_value);
    if (awaits_identity_ && !redirected_by_) {
        if (equal_ignoring_case(name, sieve_header)) redirected_by_ = value.substr(0, max_kept_header);
        if (is_hop_header(name, value)) redirected_by_.emplace();
    }
    if (!header_names_.empty())
        if (std::string lower = lower_case(name); header_names_.contains(lower))
            envelope_.message.headers.try_emplace(std::move(lower), value.substr(0, max_kept_header));

    // The headers before its type are not needed to read a report.
    if (rules_->reads_reports && !report_ && equal_ignoring_case(name, "Content-Type") && is_type_of_report(value))
        report_.emplace();

    append(name);
    append(":");
    for (std::string_view line : split(value, '\n')) {
        if (line.ends_with('\r')) line.remove_suffix(1);
        append(line);
        append("\r\n");
    }
}

void Transaction::add_body(std::string_view bytes) {
    advance_to(Stage::body);
    append(bytes);
}

// A message may have no headers, or no body, so any callback can be the first of its stage.
void Transaction::advance_to(Stage stage) {
    if (stage_ == Stage::envelope) {
        if (provider_search_) provider_search_->complete(envelope_.message);
        if (met_.headers) header_names_ = rules_->header_names();
        // Any local mail may have to be deferred.
        if (met_.content &&
            (envelope_.message.local || rules_->may_hold(envelope_.message) || services_.test_mail.is_expecting()))
            capture_ = services_.spool.begin();
    }
    if (stage == Stage::body && stage_ != Stage::body) {
        append("\r\n");
        if (awaits_identity_) {
            identify(rules_->identities, envelope_.message, rules_->addresses, redirected_by_.value_or(""));
            rules_->locate(envelope_.message);
        }
    }
    stage_ = stage;
}

void Transaction::append(std::string_view bytes) {
    if (met_.size) envelope_.message.size += bytes.size();
    if (capture_) capture_->append(bytes);
    if (report_) report_->append(bytes.substr(0, max_report_size - report_->size()));
}

Transaction::Ending Transaction::end(TimePoint now, const MtaFacts& mta) {
    advance_to(Stage::body);
    const Log log = services_.log.about(envelope_.queue_id);
    if (secret_ && services_.loop_detector.has_secret(*secret_)) {
        const std::string advice =
            "mailweir was shown mail that it is releasing: the relay's listener must not run this milter "
            "(Postfix: -o smtpd_milters= in master.cf; Sendmail: InputMailFilters= in its DAEMON_OPTIONS)";
        log.error("loop", {{"reason", advice}});
        return {Refusal{.code = 451, .status = "4.3.5", .text = advice}};
    }
    if (has_dropped_recipients_) return refuse(refusal_for_recipients());
    const Needs needs = Needs::of(*rules_);
    if ((needs.headers && !met_.headers) || (needs.size && !met_.size)) return ask_for_new_connection();
    envelope_.arrived = now;
    if (is_test_mail_) return hold_test_mail(mta);
    if (report_) services_.feedback.note_report(std::move(*report_));
    const MilterStats::Stopwatch stopwatch(services_.stats);
    mark_bounced(*rules_, envelope_.message, services_.limiter.store());
    // What the MTA has quarantined is for its operator to decide on.
    const JudgeOptions options{
        .may_discard = std::ranges::any_of(rules_->list, &Rule::discards) && !mta.is_quarantined(),
        .may_defer = !mta.spaces_retries(envelope_.message)};
    Judgement judgement = judge(*rules_, envelope_.message, services_.limiter.store(), envelope_.arrived, options);
    const Verdict& discards = judgement.discards;
    if (discards.held.empty() && discards.receipts.empty() && discards.dry_runs.empty())
        return carry_out_verdict(judgement, needs, mta, false);
    return carry_out_with_discards(judgement, needs, mta);
}

Transaction::Ending Transaction::carry_out_with_discards(Judgement& judgement, const Needs& needs,
                                                         const MtaFacts& mta) {
    Verdict& discards = judgement.discards;
    const Message whole = envelope_.message;
    const RecipientSet dropped = discards.all_held();
    const RecipientSet& kept = judgement.kept;
    bool must_spool = false;
    if (!dropped.empty() && !kept.empty()) {
        // Where the MTA cannot drop some recipients alone, the others take the way through the queue.
        mta.complete_for_hold(envelope_);
        std::vector<HeldRecipients> with_their_targets = discards.held;
        must_spool = !mta.can_remove_recipients(envelope_) || hold_shared_targets(with_their_targets, targets_);
        keep_only(envelope_.message.recipients, kept);
        keep_only(envelope_.recipient_options, kept);
        keep_only(targets_, kept);
        keep_only(destinations_, kept);
    }
    Ending ending =
        judgement.drops_all() ? Ending{.discard = true} : carry_out_verdict(judgement, needs, mta, must_spool);
    if (ending.refusal) {
        take_back(discards, services_.limiter.store());
        return ending;
    }

    const Log log = services_.log.about(envelope_.queue_id);
    note_dry_runs(discards, whole);
    if (!dropped.empty()) services_.stats.count_discard(discards);
    for (const HeldRecipients& group : discards.held) {
        LogFields fields{{"rule", group.holds.front().rule}, {"key", key_as_typed(group.holds.front().key)}};
        fields += envelope_fields(whole, group.recipients);
        fields += {{"size", whole.size}, {"client", whole.client}};
        log.info("discard", fields);
        note_in_history(HistoryEvent::Kind::discarded, whole, group.recipients, fields);
    }
    services_.notices.discarded(*rules_, discards, whole);
    for (const std::uint32_t recipient : ending.discard ? RecipientSet() : dropped)
        std::ranges::copy(spellings_.at(whole.recipients[recipient]), std::back_inserter(ending.removed));
    return ending;
}

Transaction::Ending Transaction::carry_out_verdict(Judgement& judgement, const Needs& needs, const MtaFacts& mta,
                                                   bool must_spool) {
    const Log log = services_.log.about(envelope_.queue_id);
    Verdict& verdict = judgement.verdict;
    note_dry_runs(verdict, envelope_.message);
    if (verdict.refusal && judgement.is_deferred) return defer(*verdict.refusal, mta);
    if (verdict.refusal) return refuse_or_ask_again(*verdict.refusal, needs);
    log_charges(envelope_.queue_id, verdict.receipts);
    if (verdict.strangers)
        services_.stats.count_recipients(envelope_.message.recipients.size(), verdict.strangers->size());
    if (mta.is_quarantined()) {
        // It is not leaving, so it neither uses room nor keeps other mail waiting.
        verdict.receipts = for_leaving(std::move(verdict.receipts));
        take_back(verdict, services_.limiter.store());
        if (!verdict.held.empty())
            log.info("not_held",
                     {{"rule", verdict.held.front().holds.front().rule}, {"reason", "the MTA has quarantined it"}});
        services_.stats.count_accept();
        return {};
    }
    services_.notices.gather(*rules_, verdict, envelope_, subject_);
    Ending ending = verdict.held.empty() && !must_spool ? Ending() : hold(verdict, mta, must_spool);
    if (verdict.held.empty() && !ending.refusal) {
        services_.stats.count_accept();
        log_accepted(log, envelope_.message);
    }
    if (!ending.refusal) note_accepted(verdict);
    if (!ending.refusal && !ending.discard) note_passed(verdict);
    return ending;
}

void Transaction::note_accepted(const Verdict& verdict) const {
    const Message& message = envelope_.message;
    services_.coverage.note(message, outbound_recipients(*rules_, message, destinations_, envelope_.arrived));
    services_.limiter.key_users().note(*rules_, verdict, message, script_, envelope_.arrived);
    services_.limiter.foreign_use().note(*rules_, verdict, message, services_.limiter.store());
    services_.notices.accepted(*rules_, verdict, envelope_);
}

void Transaction::note_passed(const Verdict& verdict) const {
    const Message& message = envelope_.message;
    // The history has each recipient of a message of which any is held.
    const bool is_recorded = !envelope_.id.empty() || (rules_->keeps_passed && !message.user.empty());
    if (!is_recorded && !rules_->has_feedback && !services_.passed.is_on()) return;
    // hold() may have held more than the verdict has, for a shared target.
    const RecipientSet passing =
        without(first_recipients(message.recipients.size()),
                envelope_.id.empty() ? RecipientSet() : Verdict{.held = envelope_.held}.all_held());
    if (is_recorded) note_in_history(HistoryEvent::Kind::passed, message, passing, {});
    if (rules_->has_feedback)
        services_.feedback.note_passed(
            *rules_, envelope_.queue_id, message, passing,
            is_recorded && rules_->keeps_passed
                ? std::optional(MailLabel{envelope_.id, envelope_.queue_id, decoded_subject(subject_)})
                : std::nullopt);
    if (services_.passed.is_on())
        services_.passed.note(
            {envelope_.queue_id, system_now(), for_recipients(message, passing), subject_,
             verdict.call_for_help ? rules_->directives->freezes_of(message, rules_->addresses) : Freezes()});
}

void Transaction::note_dry_runs(Verdict& verdict, const Message& message) {
    if (verdict.dry_runs.empty()) return;
    const std::vector<CounterId> would_freeze = tally_dry_runs(*rules_, message, verdict, services_.limiter.store());
    services_.stats.count_dry_runs(verdict);
    for (const DryRun& dry_run : verdict.dry_runs) {
        if (dry_run.is_news) services_.log.about(envelope_.queue_id).info("dry_run", dry_run_fields(dry_run));
        note_in_history(HistoryEvent::Kind::dry_run, message, dry_run.recipients, dry_run_fields(dry_run));
    }
    for (const CounterId& counter : would_freeze) services_.notices.would_freeze(counter, envelope_);
}

// Refuses the message, unless a protocol step that this connection lacks could have spared some recipients or shown the
// mail to be our own release. The client is then asked to connect again.
Transaction::Ending Transaction::refuse_or_ask_again(Refusal refusal, const Needs& needs) {
    const Message& message = envelope_.message;
    const bool has_several = message.recipients.size() > 1;
    if (needs.answer_to_rcpt && !met_.answer_to_rcpt && has_several) return ask_for_new_connection();
    if (refusal.code >= 500 && !met_.headers && services_.loop_detector.may_be_from(message.sender))
        return ask_for_new_connection();
    // Only tempfail the message: at the next try, the waived recipient is refused alone.
    if (refusal.code >= 500 && has_waived_recipient_ && has_several) {
        refusal.code = 451;
        refusal.status.front() = '4';
    }
    return refuse(std::move(refusal));
}

// On 421 the MTA closes the connection, so the next one negotiates its steps anew. After 451 the client could go on
// trying this one in vain.
Transaction::Ending Transaction::ask_for_new_connection() {
    return refuse({.code = 421, .status = "4.3.2", .text = "The rate limiter's rules have changed; connect again"});
}

// Keeps the receipts of quarantine rules, which charge for mail that leaves. Refusing rules charge for mail that comes
// in.
std::vector<Receipt> Transaction::for_leaving(std::vector<Receipt> receipts) const {
    std::erase_if(receipts, [&](const Receipt& receipt) {
        return rules_->find(receipt.charge.counter.of_rule().rule)->refuses();
    });
    return receipts;
}

// Refunds the quarantine rules' charges for all but these recipients. The receipts keep what is still charged, so that
// nothing can be refunded twice.
void Transaction::refund_all_but(const RecipientSet& passing, std::vector<Receipt>& receipts) const {
    const std::vector<Charge> refunds = refunds_for(for_leaving(receipts), passing);
    services_.limiter.store().refund(refunds);
    for (Receipt& receipt : receipts)
        for (const Charge& refund : refunds)
            if (refund.counter == receipt.charge.counter) receipt.charge.amounts -= refund.amounts;
    std::erase_if(receipts, [](const Receipt& receipt) { return receipt.charge.amounts.recipients == 0; });
}

Transaction::Ending Transaction::hold(Verdict verdict, const MtaFacts& mta, bool takes_all, const LogFields& cause) {
    // The content was not captured: the connection does not send it, or a key was frozen after the message began.
    if (!capture_) {
        take_back(verdict, services_.limiter.store());
        return ask_for_new_connection();
    }
    const Message& message = envelope_.message;
    const bool holds_more = hold_shared_targets(verdict.held, targets_);
    const RecipientSet held = verdict.all_held();
    const RecipientSet passing = without(first_recipients(message.recipients.size()), held);
    try {
        mta.complete_for_hold(envelope_);
        envelope_.held = verdict.held;
        envelope_.subject = decoded_subject(subject_);
        takes_all = takes_all || passing.empty() || !mta.can_remove_recipients(envelope_);
        if (takes_all && !passing.empty())
            envelope_.held.push_back({passing, {{std::string(passed_rule), "", HoldKind::fixed}}});
        envelope_.paid = paid_by(verdict.receipts, passing);
        // Recipients that are held for a shared target will be charged when they leave, which may be as soon as the
        // file is in place. So they are refunded first.
        if (holds_more) refund_all_but(passing, verdict.receipts);
        // A held message's recipients become known correspondents when it is delivered, not when it is held.
        if (holds_more || takes_all) unlearn(verdict, services_.limiter.store());
        envelope_.id = services_.spool.hold(*capture_, envelope_);
    } catch (const std::exception& error) {
        take_back(verdict, services_.limiter.store());
        const auto* full = dynamic_cast<const QueueFull*>(&error);
        const bool is_full = full != nullptr;
        if (is_full) services_.notices.queue_fills(full->key, full->what());
        if (!is_full) note_loss("mail could not be written to the spool", error.what());
        return refuse(refusal_for_queue(verdict, is_full), is_full ? LogLevel::warning : LogLevel::error, error.what());
    }
    if (holds_more && !takes_all && verdict.gained)
        learn_from(*rules_, std::array{SentMail::of(message, passing, verdict.gained->since)},
                   services_.limiter.store());

    note_hold(verdict, cause);
    if (takes_all) return {.discard = true};
    Ending ending;
    for (const std::uint32_t recipient : held)
        for (const std::string& spelling : spellings_.at(message.recipients[recipient]))
            ending.removed.push_back(spelling);
    return ending;
}

void Transaction::note_hold(const Verdict& verdict, const LogFields& cause) const {
    const Message& message = envelope_.message;
    if (!verdict.held.empty()) services_.stats.count_hold(verdict);
    for (const HeldRecipients& group : verdict.held) {
        LogFields fields{{"id", envelope_.id}};
        for (const Hold& hold : group.holds)
            if (hold.reserve_of.empty()) fields += hold_fields(hold);
        fields += envelope_fields(message, group.recipients);
        fields += {{"size", message.size}, {"client", message.client}};
        fields += cause;
        services_.log.about(envelope_.queue_id).info("hold", fields);
        fields.emplace_back("reason", why_held(group.holds));
        note_in_history(HistoryEvent::Kind::held, message, group.recipients, fields);
    }
}

Transaction::Ending Transaction::defer(const Refusal& refusal, const MtaFacts& mta) {
    if (!capture_) {
        Ending ending = refuse(refusal);
        ending.lacked_content = true;
        return ending;
    }
    Ending ending = hold(deferral_of(envelope_.message, {}), mta, true, {{"reply", refusal.reply()}});
    services_.notices.refused(*rules_, refusal, envelope_.message);
    return ending;
}

Transaction::Ending Transaction::hold_test_mail(const MtaFacts& mta) {
    const RecipientSet all = first_recipients(envelope_.message.recipients.size());
    mta.complete_for_hold(envelope_);
    envelope_.held = {{all, {{std::string(test_rule), "", HoldKind::fixed}}}};
    envelope_.is_notice = true;
    const std::string id = services_.spool.hold(*capture_, envelope_);
    services_.test_mail.record({id, envelope_.queue_id, envelope_.way_in.service});
    LogFields fields{{"id", id}, {"rule", test_rule}};
    fields += envelope_fields(envelope_.message, all);
    services_.log.about(envelope_.queue_id).info("hold", fields);
    return {.discard = true};
}

Transaction::Ending Transaction::refuse(Refusal refusal, LogLevel level, std::string_view reason) {
    log_refusal(level, refusal, envelope_.message, reason);
    services_.notices.refused(*rules_, refusal, envelope_.message);
    return {std::move(refusal)};
}

void Transaction::log_refusal(LogLevel level, const Refusal& refusal, const Message& message,
                              std::string_view reason) const {
    services_.stats.count_refusal(refusal);
    LogFields fields{{"rule", refusal.counter.rule}, {"key", key_as_typed(refusal.counter.key)}};
    fields += envelope_fields(message, first_recipients(message.recipients.size()));
    fields += {{"client", message.client}, {"reply", refusal.reply()}, {"reason", reason}};
    services_.log.about(envelope_.queue_id).write(level, refusal.code >= 500 ? "reject" : "tempfail", fields);
    note_in_history(HistoryEvent::Kind::refused, message, first_recipients(message.recipients.size()), fields);
}

void Transaction::note_in_history(HistoryEvent::Kind kind, const Message& message, const RecipientSet& recipients,
                                  const LogFields& fields) const {
    HistoryEvent event = HistoryEvent::of(kind, message, recipients, fields);
    event.id = envelope_.id;
    event.user = envelope_.message.user;
    event.queue_id = envelope_.queue_id;
    event.subject = envelope_.subject ? *envelope_.subject : decoded_subject(subject_);
    services_.history.note(std::move(event));
}

}  // namespace mailweir

#include "providers/feedback/log_reader.hpp"

#include "common/base/hash.hpp"
#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/net/network.hpp"
#include "maillog/log_text.hpp"

namespace mailweir {
namespace {

using Attempted = maillog::DeliveryAttempt::Status;

// They are needed only to see mail come back from a filter.
constexpr std::size_t arrivals_kept = 5000;
// A line is read up to about this long after it was written.
constexpr Duration reading_lag = std::chrono::milliseconds(250);

void count_attempt(OutcomeCounts& counts, Attempted status, bool is_throttling) {
    counts.sent += status == Attempted::sent ? 1 : 0;
    counts.deferred += status == Attempted::deferred ? 1 : 0;
    counts.bounced += status == Attempted::bounced ? 1 : 0;
    counts.throttled += is_throttling ? 1 : 0;
}

bool counts_for_sender(const Rules& rules, const maillog::DeliveryAttempt& attempt, OutcomeKind kind) {
    const auto any_rule = [&](const auto& test) { return std::ranges::any_of(rules.list, test); };
    if (kind == OutcomeKind::deferred)
        return any_rule([](const Rule& rule) { return rule.limits.find({LimitKind::deferrals}).has_value(); });
    const bool is_final = attempt.status == Attempted::sent || attempt.status == Attempted::bounced;
    return is_final && !attempt.given.empty() &&
           (rules.keeps_passed || rules.learns() || any_rule(&Rule::counts_failures) ||
            any_rule(&Rule::asks_who_bounced));
}

}  // namespace

LogReader::LogReader(const Path& file, FeedbackSettings settings, ProviderCache& providers)
    : settings_(std::move(settings)),
      cache_(providers),
      file_(file),
      arrivals_(
          [](const auto&...) {}, [](std::string_view) { return false; },
          {[this](const maillog::DeliveryAttempt& attempt) { return note_attempt(attempt); },
           [this](std::string_view earlier, std::string_view later) { attribution_.note_new_id(earlier, later, now_); },
           [this](std::string_view queue_id) {
               if (rules_->keeps_passed) attribution_.note_expiry(queue_id, now_);
           }},
          arrivals_kept) {
    const std::optional<std::string> place = file_.place_in(settings_.log());
    follower_ = settings_.file.empty() ? follow_journal(place) : follow_file(settings_.file, place);
    file_.set_place(settings_.log(), follower_->place());
}

LogReader::Batch LogReader::read(const Rules& rules, const std::function<GatheredMail()>& take_mail, TimePoint now,
                                 bool is_last) {
    std::vector<std::string> lines = is_last ? std::vector<std::string>() : follower_->read();
    GatheredMail mail = take_mail();
    is_catching_up_ = is_catching_up_ && !lines.empty();
    if (lines.empty() && mail.passed.empty() && mail.reports.empty() && !attribution_.has_waits() &&
        !reports_.has_due(now))
        return {};

    rules_ = &rules;
    now_ = now;
    batch_ = {.has_lines = !lines.empty()};
    file_.transact([&] {
        for (PassedMail& passed : mail.passed) attribution_.note_mail(std::move(passed), now);
        for (std::string& line : lines) read_line(line);
        settle_outcomes(mail.reports, is_last);
        if (!lines.empty()) file_.set_place(settings_.log(), follower_->place());
        if (is_catching_up_ || now < next_expiry_) return;
        file_.drop_expired(now);
        next_expiry_ = now + std::chrono::minutes(1);
    });
    return std::move(batch_);
}

void LogReader::settle_outcomes(const std::vector<std::string>& reports, bool is_last) {
    attribution_.end_waits(is_last ? TimePoint::max() : now_, now_);
    batch_.outcomes = attribution_.take_outcomes();
    batch_.events = attribution_.take_events();
    for (const Outcome& outcome : batch_.outcomes)
        if (settings_.reads_reports && outcome.kind == OutcomeKind::delivered) reports_.note_delivery(outcome);
    for (const std::string& report : reports) reports_.note_report(report, now_);
    batch_.unmatched_reports = reports_.match(batch_.outcomes, now_);
    shared_refusals_.excuse(batch_.outcomes, rules_->addresses, now_);
}

void LogReader::read_line(std::string& text) {
    auto line = maillog::parse_log_line(text);
    if (!line || !line->is_of_mail()) return;
    line->time = maillog::LogCalendar(now_).time_of(line->stamp).value_or(now_);
    mail_log_.read(*line);
}

OutcomeKind LogReader::note_attempt(const maillog::DeliveryAttempt& attempt) {
    batch_.has_attempts = true;
    // A stamp may be in another zone than it seems, so it is believed only for lines from before the start.
    const TimePoint at = is_catching_up_ ? std::min(attempt.time, now_) : now_;
    const maillog::ReplyMeaning meaning = settings_.replies.meaning_of(attempt);
    const bool is_sent = attempt.status == Attempted::sent;
    std::string after_filter = is_sent ? arrivals_.id_after_filter(attempt) : "";

    if (attempt.is_forward && !after_filter.empty()) {
        if (forwards_in_filter_.size() >= arrivals_kept) forwards_in_filter_.clear();
        forwards_in_filter_.insert(attempt.expanded);
    }
    const bool is_remote = !attempt.to_mailbox && (!attempt.address().empty() || (attempt.relay == "none" && !is_sent));
    const std::string provider = is_remote && after_filter.empty() ? provider_of_attempt(attempt) : "";
    Outcome outcome{.kind = meaning.blame, .at = at, .refusal = meaning.fingerprint()};
    if (meaning.kind == maillog::ReplyKind::ordinary) outcome.refusal.insert(0, provider + ' ');
    if (meaning.kind == maillog::ReplyKind::unreachable && has_worked(provider, attempt))
        outcome.kind = OutcomeKind::none;
    if (is_sent && !attempt.to_mailbox) note_working_host(attempt);
    if (!provider.empty()) outcome.answer = note_for_provider(provider, attempt, meaning, at);
    if (outcome.answer) batch_.answers.push_back(*outcome.answer);

    if (std::ranges::none_of(rules_->list, &Rule::backs_off_by_mail)) outcome.answer.reset();
    // A filter's delivery leads to the ID under which the mail will be refused.
    if (counts_for_sender(*rules_, attempt, outcome.kind) || outcome.answer || !after_filter.empty())
        attribution_.note_attempt(attempt, std::move(outcome), std::move(after_filter), now_);
    return meaning.blame;
}

// Any delivery also shows that it is not this server's network that is down.
void LogReader::note_working_host(const maillog::DeliveryAttempt& attempt) {
    constexpr std::size_t max_hosts = 10'000;
    if (working_hosts_.size() >= max_hosts) working_hosts_.clear();
    working_hosts_.insert(attempt.relay);
    shared_refusals_.forget(maillog::ReplyMeaning{maillog::ReplyKind::unreachable}.fingerprint());
}

// Postfix names the host only in its words: "connect to mx.example.net[192.0.2.1]:25: Connection refused".
bool LogReader::has_worked(const std::string& provider, const maillog::DeliveryAttempt& attempt) const {
    maillog::DeliveryAttempt tried{.relay = attempt.relay};
    if (std::string_view text = attempt.text; maillog::take(text, "connect to "))
        tried.relay = text.substr(0, text.find(": "));
    const std::string host = tried.host();
    return working_hosts_.contains(tried.relay) ||
           file_.has_delivered(host.empty() ? provider : provider_of(host, rules_->addresses.provider_names));
}

// A forward counts once, at its last attempt.
bool LogReader::ends_forward(const maillog::DeliveryAttempt& attempt) {
    if (attempt.status != Attempted::sent && attempt.status != Attempted::bounced) return false;
    if (!attempt.is_forward && !forwards_in_filter_.extract(attempt.expanded)) return false;
    const Message without_login;
    return !Origin(without_login, rules_->addresses).is_internal(normal_address(attempt.expanded, ""));
}

// The answer is that of the host which gave it. So a domain cannot speak for a provider by naming it as its first MX.
std::string LogReader::provider_of_attempt(const maillog::DeliveryAttempt& attempt) {
    const ProviderNames& names = rules_->addresses.provider_names;
    std::string host = attempt.host();
    if (host.empty()) host = attempt.address();
    return shortened_by_hash(
        host.empty() ? cache_.known(recipient_domain_of(attempt.expanded), names) : provider_of(host, names),
        max_key_value);
}

Throttled LogReader::who_is_throttled(const std::string& provider, const maillog::DeliveryAttempt& attempt,
                                      const maillog::ReplyMeaning& meaning) {
    // Old mail that is tried again says little of how the provider takes mail now.
    const bool is_fresh = !attempt.expanded.empty() && attempt.delay < std::chrono::minutes(10);
    const bool is_deferred = attempt.status == Attempted::deferred && meaning.may_show_overload();
    Throttled by_share = Throttled::no_mail;
    if (is_fresh && (is_deferred || attempt.status == Attempted::sent)) {
        const std::string domain = recipient_domain_of(attempt.expanded);
        const bool is_of_provider = is_deferred && provider_of(domain, rules_->addresses.provider_names) == provider;
        by_share =
            deferrals_.note(provider, {hash64(attempt.expanded), hash64(domain), is_of_provider, is_deferred, now_});
    }
    if (meaning.kind == maillog::ReplyKind::throttling) return Throttled::this_server;
    return meaning.kind == maillog::ReplyKind::sender_throttling ? Throttled::one_sender : by_share;
}

std::optional<ReceiverAnswer> LogReader::note_for_provider(const std::string& name,
                                                           const maillog::DeliveryAttempt& attempt,
                                                           const maillog::ReplyMeaning& meaning, TimePoint at) {
    constexpr std::size_t max_reply = 500;
    const std::string domain = recipient_domain_of(attempt.expanded);
    const bool is_recent = at > now_ - std::chrono::hours(1);
    const Throttled throttled = who_is_throttled(name, attempt, meaning);
    deferrals_.note_route(name);

    ProviderOutcomes& provider = file_.provider_to_change(name, at);
    provider.is_named_by_dns =
        provider.is_named_by_dns || cache_.known(domain, rules_->addresses.provider_names) == name;
    count_attempt(provider.counts, attempt.status, throttled != Throttled::no_mail);
    count_attempt(batch_.counts, attempt.status, throttled != Throttled::no_mail);
    if (ends_forward(attempt)) {
        ++provider.counts.forwarded;
        const std::string copy = attempt.queue_id + ' ' + domain;
        batch_.forwards.push_back({normal_address(attempt.expanded, rules_->addresses.tag_separators), name, at,
                                   std::exchange(last_forward_, copy) == copy});
    }
    const std::string reply = attempt.reply.substr(0, max_reply);
    if (attempt.status != Attempted::sent && !reply.empty()) {
        provider.last_reply = reply;
        provider.last_reply_at = at;
    }
    if (meaning.kind == maillog::ReplyKind::blocklist) batch_.blocklists.emplace(name, reply);
    if (!is_recent || (throttled == Throttled::no_mail && attempt.status != Attempted::sent)) return std::nullopt;
    return ReceiverAnswer{.provider = name,
                          .domain = domain,
                          .throttled = throttled,
                          .queued = at - attempt.delay - reading_lag,
                          .reply = reply,
                          .attempts = provider.counts.attempts(),
                          .is_named_by_dns = provider.is_named_by_dns,
                          .is_main_route = throttled == Throttled::no_mail || deferrals_.is_main_route(name)};
}

}  // namespace mailweir

#include "providers/feedback/log_reader.hpp"

#include "common/base/hash.hpp"
#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/net/network.hpp"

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

}  // namespace

LogReader::LogReader(const Path& file, FeedbackSettings settings, ProviderCache& providers)
    : settings_(std::move(settings)),
      cache_(providers),
      file_(file),
      arrivals_([](const auto&...) {}, [](std::string_view) { return false; },
                {[this](const maillog::DeliveryAttempt& attempt) { return note_attempt(attempt); },
                 [this](std::string_view earlier, std::string_view later) {
                     attribution_.note_new_id(earlier, later, now_);
                 }},
                arrivals_kept) {
    const std::optional<std::string> place = file_.place_in(settings_.log());
    follower_ = settings_.file.empty() ? follow_journal(place) : follow_file(settings_.file, place);
    file_.set_place(settings_.log(), follower_->place());
}

LogReader::Batch LogReader::read(const Rules& rules, const std::function<std::vector<PassedMail>()>& take_passed,
                                 TimePoint now, bool is_last) {
    std::vector<std::string> lines = is_last ? std::vector<std::string>() : follower_->read();
    std::vector<PassedMail> passed = take_passed();
    is_catching_up_ = is_catching_up_ && !lines.empty();
    if (lines.empty() && passed.empty() && !attribution_.has_waits()) return {};

    rules_ = &rules;
    now_ = now;
    batch_ = {.has_lines = !lines.empty()};
    file_.transact([&] {
        for (auto& [queue_id, message, is_release] : passed)
            attribution_.note_mail(queue_id, std::move(message), is_release, now);
        for (std::string& line : lines) read_line(line);
        attribution_.end_waits(is_last ? TimePoint::max() : now, now);
        if (!lines.empty()) file_.set_place(settings_.log(), follower_->place());
        if (is_catching_up_ || now < next_expiry_) return;
        file_.drop_expired(now);
        next_expiry_ = now + std::chrono::minutes(1);
    });
    batch_.outcomes = attribution_.take_outcomes();
    return std::move(batch_);
}

void LogReader::read_line(std::string& text) {
    auto line = maillog::parse_log_line(text);
    if (!line || !line->is_of_mail()) return;
    line->time = maillog::LogCalendar(now_).time_of(line->stamp).value_or(now_);
    mail_log_.read(*line);
}

bool LogReader::note_attempt(const maillog::DeliveryAttempt& attempt) {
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
    if (is_remote && after_filter.empty()) note_for_provider(attempt, meaning, at);
    const bool is_followed = rules_->learns() || std::ranges::any_of(rules_->list, &Rule::counts_failures);
    if (is_followed && !attempt.given.empty() && (is_sent || attempt.status == Attempted::bounced))
        attribution_.note_attempt(attempt, meaning.is_failure, std::move(after_filter), at, now_);
    return meaning.is_failure;
}

// A forward counts once, at its last attempt.
bool LogReader::ends_forward(const maillog::DeliveryAttempt& attempt) {
    if (attempt.status != Attempted::sent && attempt.status != Attempted::bounced) return false;
    if (!attempt.is_forward && !forwards_in_filter_.extract(attempt.expanded)) return false;
    const Message without_login;
    return !Origin(without_login, rules_->addresses).is_internal(normal_address(attempt.expanded, ""));
}

// The answer is that of the host which gave it. So a domain cannot speak for a provider by naming it as its first MX.
void LogReader::note_for_provider(const maillog::DeliveryAttempt& attempt, const maillog::ReplyMeaning& meaning,
                                  TimePoint at) {
    constexpr std::size_t max_reply = 500;
    const ProviderNames& names = rules_->addresses.provider_names;
    const std::string domain = recipient_domain_of(attempt.expanded);
    std::string host = attempt.host();
    if (host.empty()) host = attempt.address();
    const std::string name = host.empty() ? cache_.known(domain, names) : provider_of(host, names);
    if (name.empty() || is_loopback_address(name)) return;

    ProviderOutcomes& provider = file_.provider_to_change(shortened_by_hash(name, max_key_value), at);
    count_attempt(provider.counts, attempt.status, meaning.is_throttling);
    count_attempt(batch_.counts, attempt.status, meaning.is_throttling);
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
    if (meaning.names_blocklist) batch_.blocklists.emplace(name, reply);
    const bool is_recent = at > now_ - std::chrono::hours(1);
    if (is_recent && (meaning.is_throttling || attempt.status == Attempted::sent))
        batch_.answers.push_back({name, domain, meaning.is_throttling, at - attempt.delay - reading_lag, reply});
}

}  // namespace mailweir

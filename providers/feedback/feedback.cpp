#include "providers/feedback/feedback.hpp"

#include "common/base/losses.hpp"
#include "limiter/decision/facts.hpp"
#include "maillog/log_text.hpp"

namespace mailweir {

namespace {

constexpr std::size_t max_passed_waiting = 50'000;

}  // namespace

Feedback::Feedback(Path file, Limiter& limiter, ProviderCache& providers, OnBlocklist on_blocklist,
                   std::function<void(HistoryEvent)> note_in_history)
    : file_(std::move(file)),
      limiter_(limiter),
      cache_(providers),
      on_blocklist_(std::move(on_blocklist)),
      note_in_history_(std::move(note_in_history)) {}

Feedback::~Feedback() {
    configure(std::nullopt);
}

void Feedback::configure(std::optional<FeedbackSettings> settings) {
    if (settings == settings_ && (!settings || status()->trouble.empty())) return;
    if (loop_) {
        loop_->stop();
        loop_.reset();
        if (reader_) poll(true);
        reader_.reset();
    }
    {
        const std::scoped_lock lock(mutex_);
        settings_ = std::move(settings);
        if (settings_ && status_.log != settings_->log()) unanswered_since_.reset();
        status_.log = settings_ ? settings_->log() : "";
    }
    if (!settings_) return;
    next_try_ = {};
    open();
    loop_ = std::make_unique<EventLoop>(log_);
    loop_->every(std::chrono::milliseconds(100), [this] { poll(); });
    loop_->start();
}

void Feedback::note_passed(const Rules& rules, const std::string& queue_id, const Message& message,
                           const RecipientSet& passing, std::optional<MailLabel> label) {
    if (passing.empty()) return;
    const bool is_followed = !queue_id.empty() && (label || rules.follows_outcomes(message));
    note(is_followed ? std::optional(PassedMail{queue_id, for_recipients(message, passing), false, std::move(label)})
                     : std::nullopt);
}

void Feedback::note_released(const SentMail& sent) {
    if (!sent.message) return;
    const std::string queue_id(maillog::queue_id_in_reply(sent.reply));
    const auto rules = limiter_.rules();
    const std::optional<MailLabel> label = rules->keeps_passed ? sent.label : std::nullopt;
    const bool is_followed = !queue_id.empty() && (label || rules->follows_outcomes(*sent.message));
    const std::scoped_lock lock(mutex_);
    // The log may have shown the delivery before the sidecar has even noted the release.
    const bool may_be_answered = status_.last_attempt && *status_.last_attempt + std::chrono::seconds(10) > sent.at;
    if (!unanswered_since_ && !may_be_answered && !sent.is_diverted) unanswered_since_ = system_now();
    if (is_followed) keep_passed({queue_id, *sent.message, true, label});
}

void Feedback::note_report(std::string message) {
    constexpr std::size_t max_bytes_waiting = 32UL * 1024 * 1024;
    const std::scoped_lock lock(mutex_);
    if (bytes_of_reports_ >= max_bytes_waiting) return note_loss(uncounted_bounces, "reports are not read in time");
    bytes_of_reports_ += message.size();
    gathered_.reports.push_back(std::move(message));
}

void Feedback::note(std::optional<PassedMail> mail) {
    const std::scoped_lock lock(mutex_);
    if (!unanswered_since_) unanswered_since_ = system_now();
    if (mail) keep_passed(std::move(*mail));
}

void Feedback::keep_passed(PassedMail mail) {
    if (gathered_.passed.size() >= max_passed_waiting)
        return note_loss(uncounted_bounces, "the mail log is not read in time");
    gathered_.passed.push_back(std::move(mail));
}

void Feedback::open() {
    try {
        reader_ = std::make_unique<LogReader>(file_, *settings_, cache_);
        const std::scoped_lock lock(mutex_);
        providers_ = reader_->providers();
    } catch (const std::exception& error) {
        note_trouble(error.what());
    }
}

void Feedback::poll(bool is_last) {
    if (!reader_ && std::chrono::steady_clock::now() >= next_try_) open();
    if (!reader_) return;
    const auto take_mail = [this] {
        const std::scoped_lock lock(mutex_);
        bytes_of_reports_ = 0;
        return std::exchange(gathered_, {});
    };
    try {
        // A long backlog of lines must not hold up a stop.
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
        bool has_attempts = false;
        for (bool more = true; more && std::chrono::steady_clock::now() < deadline;) {
            const auto rules = limiter_.rules();
            const LogReader::Batch batch = reader_->read(*rules, take_mail, limiter_.store().now(), is_last);
            act_on(batch, *rules);
            more = batch.has_lines;
            has_attempts = has_attempts || batch.has_attempts;
        }
        note_trouble("");
        if (!has_attempts) return;
        std::vector<ProviderOutcomes> providers = reader_->providers();
        const std::scoped_lock lock(mutex_);
        providers_.swap(providers);
        unanswered_since_.reset();
        status_.last_attempt = system_now();
    } catch (const std::exception& error) {
        reader_.reset();
        note_trouble(error.what());
    }
}

void Feedback::act_on(const LogReader::Batch& batch, const Rules& rules) {
    CounterStore& store = limiter_.store();
    for (const HistoryEvent& event : batch.events) note_in_history_(event);
    for (const Outcome& outcome : batch.outcomes) act_on(outcome, rules);
    if (std::ranges::any_of(rules.list, counts_forwards)) charge_forwards(batch.forwards, rules);
    for (const ReceiverAnswer& answer : batch.answers) back_offs_.follow(rules, answer, store);
    for (const auto& [provider, reply] : batch.blocklists) on_blocklist_(provider, reply);

    const std::scoped_lock lock(mutex_);
    for (const auto count :
         {&OutcomeCounts::sent, &OutcomeCounts::deferred, &OutcomeCounts::bounced, &OutcomeCounts::throttled})
        status_.counts.*count += batch.counts.*count;
    for (const Outcome& outcome : batch.outcomes) {
        if (outcome.kind >= OutcomeKind::failed)
            ++(outcome.kind == OutcomeKind::complaint ? status_.complaints : status_.failures);
    }
    status_.unmatched_reports += batch.unmatched_reports;
}

void Feedback::act_on(const Outcome& outcome, const Rules& rules) {
    CounterStore& store = limiter_.store();
    if (outcome.corrects)
        take_back_outcome(rules, outcome.message, outcome.corrects->kind, outcome.corrects->at, store);
    record_outcome(rules, outcome.message, outcome.kind, outcome.at, store, outcome.blames_address);
    if (outcome.answer) back_offs_.follow(rules, *outcome.answer, outcome.message, store);
    if (outcome.kind >= OutcomeKind::failed)
        log_.info(outcome.kind == OutcomeKind::complaint ? "complaint" : "bounce",
                  {{"key", key_as_typed(owner_of(outcome.message, rules.addresses))},
                   {"to", outcome.blames_address ? '<' + outcome.message.recipients.front() + '>' : ""}});
}

// Rules have a domain's provider from the DNS. Behind a smarthost, that is not the host which has answered.
void Feedback::charge_forwards(std::vector<Forward> forwards, const Rules& rules) {
    Duration patience = cache_.timeout();
    for (Forward& forward : forwards) {
        auto found = cache_.find(recipient_domain_of(forward.recipient), rules.addresses.provider_names, patience);
        if (found.trouble.empty()) forward.provider = std::move(found.provider);
        charge_forward(rules, forward, limiter_.store());
    }
}

void Feedback::note_trouble(const std::string& trouble) {
    next_try_ = std::chrono::steady_clock::now() + std::chrono::seconds(2);
    const std::scoped_lock lock(mutex_);
    if (std::exchange(status_.trouble, trouble) == trouble) return;
    log_.write(trouble.empty() ? LogLevel::info : LogLevel::warning, trouble.empty() ? "feedback_up" : "feedback_down",
               {{"log", status_.log}, {"reason", trouble}});
}

std::optional<FeedbackStatus> Feedback::status() const {
    constexpr std::size_t busiest = 20;
    const std::scoped_lock lock(mutex_);
    if (!settings_) return std::nullopt;
    FeedbackStatus status = status_;
    if (unanswered_since_ && *unanswered_since_ + settings_->quiet_after < system_now())
        status.quiet_since = unanswered_since_;
    status.busiest.assign(providers_.begin(),
                          providers_.begin() + static_cast<std::ptrdiff_t>(std::min(busiest, providers_.size())));
    return status;
}

maillog::ReplyTable Feedback::replies() const {
    const std::scoped_lock lock(mutex_);
    return settings_ ? settings_->replies : maillog::ReplyTable();
}

AskProviders::Reply Feedback::providers() const {
    const std::scoped_lock lock(mutex_);
    return settings_ ? std::optional(providers_) : std::nullopt;
}

}  // namespace mailweir

// Feedback follows the MTA's log on a thread of its own, and acts on what receivers have answered: it counts failures,
// deferrals and complaints against their senders, charges forwards, has keys back off, and keeps counts for each
// provider. Without settings it does nothing.
//
// A batch of lines is acted on only after the place behind it has been stored. So a crash may lose a few outcomes, but
// counts none twice. Every method may be called from any thread.
#pragma once

#include <atomic>
#include <mutex>

#include "common/net/event_loop.hpp"
#include "limiter/decision/learning.hpp"
#include "limiter/service/limiter.hpp"
#include "providers/dns/provider_cache.hpp"
#include "providers/feedback/log_reader.hpp"

namespace mailweir {

class Feedback {
public:
    using OnBlocklist = std::function<void(const std::string& provider, const std::string& reply)>;

    Feedback(Path file, Limiter& limiter, ProviderCache& providers, OnBlocklist on_blocklist,
             std::function<void(HistoryEvent)> note_in_history);
    Feedback(const Feedback&) = delete;
    Feedback& operator=(const Feedback&) = delete;
    ~Feedback();

    // When it returns, the log has been opened or the status tells why not. It is for one thread at a time.
    void configure(std::optional<FeedbackSettings> settings);

    // The MTA is to deliver these recipients of new mail, under this ID. With a label, the history is to have
    // their outcomes.
    void note_passed(const Rules& rules, const std::string& queue_id, const Message& message,
                     const RecipientSet& passing, std::optional<MailLabel> label);
    void note_released(const SentMail& sent);
    // Takes the start of a message that may be a delivery report or a complaint, and reads it later.
    void note_report(std::string message);

    [[nodiscard]] std::optional<FeedbackStatus> status() const;
    [[nodiscard]] AskProviders::Reply providers() const;
    [[nodiscard]] maillog::ReplyTable replies() const;

private:
    void note(std::optional<PassedMail> mail);
    void act_on(const LogReader::Batch& batch, const Rules& rules);
    void act_on(const Outcome& outcome, const Rules& rules);
    void charge_forwards(std::vector<Forward> forwards, const Rules& rules);
    void note_trouble(const std::string& trouble);
    void keep_passed(PassedMail mail);  // with the lock held
    void open();
    void poll(bool is_last = false);

    Path file_;
    Limiter& limiter_;
    ProviderCache& cache_;
    OnBlocklist on_blocklist_;
    std::function<void(HistoryEvent)> note_in_history_;
    Log log_{"milter"};

    mutable std::mutex mutex_;
    std::optional<FeedbackSettings> settings_;  // it changes only while there is no loop
    GatheredMail gathered_;
    std::size_t bytes_of_reports_ = 0;
    std::optional<TimePoint> unanswered_since_;
    FeedbackStatus status_;
    std::vector<ProviderOutcomes> providers_;

    BackOffControl back_offs_;
    std::unique_ptr<LogReader> reader_;  // null after a failure
    std::chrono::steady_clock::time_point next_try_;
    std::unique_ptr<EventLoop> loop_;
};

}  // namespace mailweir

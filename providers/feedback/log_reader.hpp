// A LogReader turns the new lines of the MTA's log into what must be done about them. It is for one thread. After it
// has thrown it must be replaced, and the next goes on from the last place that was stored.
#pragma once

#include "limiter/decision/back_off.hpp"
#include "limiter/decision/forwards.hpp"
#include "maillog/mail_log.hpp"
#include "providers/dns/provider_cache.hpp"
#include "providers/feedback/attribution.hpp"
#include "providers/feedback/log_follower.hpp"
#include "providers/feedback/settings.hpp"

namespace mailweir {

// Mail that the MTA has taken from the milter or the sidecar.
struct PassedMail {
    std::string queue_id;
    Message message;
    bool is_release = false;
};

class LogReader {
public:
    struct Batch {
        bool has_lines = false;
        bool has_attempts = false;
        OutcomeCounts counts;
        std::vector<ReceiverAnswer> answers;
        std::map<std::string, std::string> blocklists;  // a reply for each provider
        std::vector<Outcome> outcomes;
        std::vector<Forward> forwards;  // each with the provider of the host that has answered
    };

    LogReader(const Path& file, FeedbackSettings settings, ProviderCache& providers);

    // `take_passed` is called once the lines have been read, so that it has all the mail that they can tell of. If
    // `is_last`, no line waits any longer.
    Batch read(const Rules& rules, const std::function<std::vector<PassedMail>()>& take_passed, TimePoint now,
               bool is_last);

    [[nodiscard]] std::vector<ProviderOutcomes> providers() const { return file_.providers(); }

private:
    void read_line(std::string& text);
    bool note_attempt(const maillog::DeliveryAttempt& attempt);
    bool ends_forward(const maillog::DeliveryAttempt& attempt);
    void note_for_provider(const maillog::DeliveryAttempt& attempt, const maillog::ReplyMeaning& meaning, TimePoint at);

    FeedbackSettings settings_;
    ProviderCache& cache_;
    FeedbackFile file_;
    std::unique_ptr<LogFollower> follower_;
    maillog::Arrivals arrivals_;
    maillog::MailLog mail_log_{arrivals_};
    Attribution attribution_{file_, arrivals_};
    bool is_catching_up_ = true;
    TimePoint next_expiry_;
    // The addresses that aliases have led to before a content filter. After the filter, the log no longer shows that.
    std::multiset<std::string> forwards_in_filter_;
    std::string last_forward_;  // its queue ID and domain

    // These are for the batch that is being read.
    const Rules* rules_ = nullptr;
    TimePoint now_;
    Batch batch_;
};

}  // namespace mailweir

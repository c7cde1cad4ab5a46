// A LogReader turns the new lines of the MTA's log into what must be done about them. It is for one thread. After it
// has thrown it must be replaced, and the next goes on from the last place that was stored.
#pragma once

#include "limiter/decision/back_off.hpp"
#include "limiter/decision/forwards.hpp"
#include "maillog/mail_log.hpp"
#include "providers/dns/provider_cache.hpp"
#include "providers/feedback/attribution.hpp"
#include "providers/feedback/deferral_watch.hpp"
#include "providers/feedback/log_follower.hpp"
#include "providers/feedback/report_matcher.hpp"
#include "providers/feedback/settings.hpp"
#include "providers/feedback/shared_refusals.hpp"

namespace mailweir {

// What the milter has gathered since the last batch.
struct GatheredMail {
    std::vector<PassedMail> passed;
    std::vector<std::string> reports;  // the start of each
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
        std::vector<HistoryEvent> events;
        std::vector<Forward> forwards;  // each with the provider of the host that has answered
        std::uint64_t unmatched_reports = 0;
    };

    LogReader(const Path& file, FeedbackSettings settings, ProviderCache& providers);

    // `take_mail` is called once the lines have been read, so that it has all the mail that they can tell of. If
    // `is_last`, no line waits any longer.
    Batch read(const Rules& rules, const std::function<GatheredMail()>& take_mail, TimePoint now, bool is_last);

    [[nodiscard]] std::vector<ProviderOutcomes> providers() const { return file_.providers(); }

private:
    void read_line(std::string& text);
    OutcomeKind note_attempt(const maillog::DeliveryAttempt& attempt);
    bool ends_forward(const maillog::DeliveryAttempt& attempt);
    // Returns "" if the log names neither a host nor a recipient.
    std::string provider_of_attempt(const maillog::DeliveryAttempt& attempt);
    // Returns the answer, if it is one that can move a back-off.
    std::optional<ReceiverAnswer> note_for_provider(const std::string& name, const maillog::DeliveryAttempt& attempt,
                                                    const maillog::ReplyMeaning& meaning, TimePoint at);
    Throttled who_is_throttled(const std::string& provider, const maillog::DeliveryAttempt& attempt,
                               const maillog::ReplyMeaning& meaning);
    // Whether a host that does not answer has taken mail before, so that no sender can be blamed for writing to it.
    [[nodiscard]] bool has_worked(const std::string& provider, const maillog::DeliveryAttempt& attempt) const;
    void note_working_host(const maillog::DeliveryAttempt& attempt);
    void settle_outcomes(const std::vector<std::string>& reports, bool is_last);

    FeedbackSettings settings_;
    ProviderCache& cache_;
    FeedbackFile file_;
    std::unique_ptr<LogFollower> follower_;
    maillog::Arrivals arrivals_;
    maillog::MailLog mail_log_{arrivals_};
    Attribution attribution_{file_, arrivals_};
    ReportMatcher reports_{file_, settings_.replies};
    SharedRefusals shared_refusals_;
    DeferralWatch deferrals_;
    std::unordered_set<std::string> working_hosts_;  // as the log has them, with their ports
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

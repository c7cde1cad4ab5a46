// Attribution finds whose mail each outcome in the MTA's log is. The log supplies only a queue ID and a recipient.
// Whose that ID is comes from the milter, or for a release from the sidecar, and follows the mail through filters. An
// outcome counts only for a recipient that the mail had, and once. So nothing that a receiver says can blame another
// sender.
//
// A line may be read before it is known whose its ID is, and then waits a few seconds. It is for one thread.
#pragma once

#include <map>
#include <vector>

#include "history/history_event.hpp"
#include "maillog/arrivals.hpp"
#include "providers/feedback/feedback_file.hpp"
#include "providers/feedback/outcome.hpp"

namespace mailweir {

// Mail that the MTA has taken from the milter or the sidecar.
struct PassedMail {
    std::string queue_id;
    Message message;
    bool is_release = false;
    std::optional<MailLabel> label;  // if the history is to have its outcomes
};

class Attribution {
public:
    // The arrivals are those of the lines so far.
    Attribution(FeedbackFile& file, const maillog::Arrivals& arrivals) : file_(file), arrivals_(arrivals) {}

    void note_mail(PassedMail passed, TimePoint now);
    // The MTA has given up on the recipients that it has not reached.
    void note_expiry(std::string_view queue_id, TimePoint now);
    void note_new_id(std::string_view earlier, std::string_view later, TimePoint now);
    // The outcome lacks its message. `after_filter` is the mail's new ID, if it was sent to a filter.
    void note_attempt(maillog::DeliveryAttempt attempt, Outcome outcome, std::string after_filter, TimePoint now);

    // Takes up the new lines, and makes the best of those whose wait ends by `until`.
    void end_waits(TimePoint until, TimePoint now);
    [[nodiscard]] bool has_waits() const { return !deadlines_.empty(); }

    std::vector<Outcome> take_outcomes() { return std::exchange(outcomes_, {}); }
    std::vector<HistoryEvent> take_events() { return std::exchange(events_, {}); }

private:
    struct Line {
        maillog::DeliveryAttempt attempt;  // without a recipient if all the mail has a new ID
        Outcome outcome;
        std::string next_id;
        bool is_expiry = false;
    };

    void add(Line line, TimePoint now);
    void settle(const std::string& queue_id, bool is_overdue, TimePoint now);
    void apply(const Line& line, QueuedMail& mail, std::map<std::string, std::optional<QueuedMail>>& passed_on);
    // `recipient` is its position in the mail, if the line names one.
    void attribute(const Line& line, std::optional<std::uint32_t> recipient, QueuedMail& mail);
    void note_in_history(const Line& line, std::uint32_t recipient, const QueuedMail& mail);
    // Returns the record for mail that goes on under this ID, or nothing if the ID is certain to be other mail's.
    std::optional<QueuedMail> record_after(const std::string& next_id, const QueuedMail& mail);

    FeedbackFile& file_;
    const maillog::Arrivals& arrivals_;
    std::map<std::string, std::vector<Line>> waiting_;  // by queue ID
    std::multimap<TimePoint, std::string> deadlines_;
    std::set<std::string> waited_;  // those that have been tried once
    std::vector<Outcome> outcomes_;
    std::vector<HistoryEvent> events_;
};

}  // namespace mailweir

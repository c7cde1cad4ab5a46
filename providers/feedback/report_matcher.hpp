// The ReportMatcher turns delivery reports and complaints into outcomes. Anybody can write a report, so it counts only
// if it has the Message-ID of mail that this node's log has shown as delivered, and only once for each recipient.
//
// A report may come before that line of the log has been read, so it is tried again a few times. It is for one thread.
#pragma once

#include "common/mail/report.hpp"
#include "maillog/reply_table.hpp"
#include "providers/feedback/feedback_file.hpp"
#include "providers/feedback/outcome.hpp"

namespace mailweir {

class ReportMatcher {
public:
    ReportMatcher(FeedbackFile& file, const maillog::ReplyTable& replies) : file_(file), replies_(replies) {}

    void note_delivery(const Outcome& delivered);
    void note_report(std::string_view message, TimePoint now);

    // Appends the outcomes of the reports that are due. Returns how many recipients it has given up on.
    std::uint64_t match(std::vector<Outcome>& outcomes, TimePoint now);
    [[nodiscard]] bool has_due(TimePoint now) const { return !waiting_.empty() && waiting_.begin()->first <= now; }

private:
    struct Claimed {
        std::string message_id;
        bool is_complaint = false;
        MailReport::Recipient recipient;
        TimePoint came;
    };

    // Returns false if no such mail is known.
    bool match_one(const Claimed& claimed, std::vector<Outcome>& outcomes, TimePoint now);

    FeedbackFile& file_;
    const maillog::ReplyTable& replies_;
    std::multimap<TimePoint, Claimed> waiting_;
};

}  // namespace mailweir

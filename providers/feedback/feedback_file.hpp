// The FeedbackFile is what following the MTA's log keeps through a restart: the place in the log, whose mail each queue
// ID is, the mail that reports may name, and the providers' counts. One transaction changes them all, so no line is
// counted twice. It is for one thread, and throws as Database does.
#pragma once

#include <map>
#include <set>

#include "common/storage/database.hpp"
#include "limiter/decision/learning.hpp"
#include "providers/status.hpp"

namespace mailweir {

// Mail in the MTA's queue, as the milter saw it. It is stored, so its members must keep their names.
struct QueuedMail {
    Message message;
    // Each recipient's position in the message, by the normal form of the address that the log is to have for it.
    std::map<std::string, std::uint32_t> recipients;
    std::set<std::uint32_t> done;  // those whose outcome has been counted
    bool is_certain = true;        // or else it may yet turn out to be other mail that has come back from a filter
    bool is_passed_on = false;     // it has had another ID before
    std::map<std::uint32_t, TimePoint> deferred;  // when each recipient has counted as a deferral
    std::optional<MailLabel> label;               // if the history is to have its outcomes
};
BOOST_DESCRIBE_STRUCT(QueuedMail, (), (message, recipients, done, is_certain, is_passed_on, deferred, label))

// One recipient that mail was delivered to, as far as the MTA knows. It is stored, so its members must keep their
// names.
struct DeliveredMail {
    Message message;  // with only that recipient
    TimePoint at;
    bool has_failed = false;  // a report has counted
    bool has_complained = false;
};
BOOST_DESCRIBE_STRUCT(DeliveredMail, (), (message, at, has_failed, has_complained))

class FeedbackFile {
public:
    // A file that is damaged is replaced.
    explicit FeedbackFile(const Path& path);

    // The providers' counts are written at its end.
    void transact(const std::function<void()>& work);

    // Returns nothing unless the last place was in this log.
    std::optional<std::string> place_in(const std::string& log);
    void set_place(const std::string& log, const std::string& place);

    std::optional<QueuedMail> mail(const std::string& queue_id);
    // It is kept for as long as an MTA may retry it, or briefly once all its recipients are done.
    void put(const std::string& queue_id, const QueuedMail& mail, TimePoint now);
    void drop_expired(TimePoint now);

    // The recipient is in its normal form. Without one, it returns the message's first.
    std::optional<DeliveredMail> delivered(const std::string& message_id, const std::optional<std::string>& recipient);
    // Whether the message was delivered to more than one recipient.
    bool has_several_recipients(const std::string& message_id);
    // The first mail with this ID for this recipient keeps its place, unless `replaces` is set.
    void put_delivered(const std::string& message_id, const DeliveredMail& mail, bool replaces);

    // Past a cap, a new provider takes the place of the least busy one.
    ProviderOutcomes& provider_to_change(const std::string& name, TimePoint now);
    [[nodiscard]] bool has_delivered(const std::string& provider) const;
    // The busiest first.
    [[nodiscard]] std::vector<ProviderOutcomes> providers() const;

private:
    Database database_;
    std::map<std::string, ProviderOutcomes> providers_;
    std::set<std::string> changed_;
};

}  // namespace mailweir

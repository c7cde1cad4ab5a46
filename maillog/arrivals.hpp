// Arrivals puts messages together from their log lines. An MTA names recipients only as it tries them, which for held
// mail may be days later. So each message is kept until its room is needed, and then passed to the receiver in the
// order of arrival. A message that went through several queues is passed on once.
#pragma once

#include <deque>
#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "maillog/arrival.hpp"
#include "maillog/delivery_attempt.hpp"
#include "maillog/log_line.hpp"
#include "maillog/usual_recipients.hpp"

namespace mailweir::maillog {

struct ArrivalCounts {
    struct Oddity {
        std::uint64_t count = 0;
        std::string first;  // its queue ID

        void note(const Arrival& arrival, std::uint64_t more = 1);
    };
    std::uint64_t messages = 0;
    std::uint64_t recipients = 0;
    std::uint64_t unnamed_recipients = 0;
    std::uint64_t repeats = 0;
    std::uint64_t senders_as_queued = 0;  // messages whose sender the milter may have seen before a rewrite
    Oddity without_origin;                // messages that are left out, as the logs lack their client
    Oddity without_outcome;               // and those of which the logs do not say whether they were accepted
    Oddity added_recipients;              // more than their clients gave
    std::optional<TimePoint> first;
    std::optional<TimePoint> last;
};

// `relay` is as the MTA logs it, and `reply` is the next hop's.
Arrival::Handover handover_by(const LogLine& line, std::string_view mailer, std::string_view relay,
                              std::string_view reply);

// A recipient that the log does not name is "". The sets have named ones, as they fared also after a hold or a content
// filter. An alias is in a set if one of its members is.
struct LoggedMail {
    Message message;
    TimePoint arrived;
    RecipientSet left;  // delivered, or handed to the next hop
    Troubles troubles;
    RecipientSet to_mailbox;
};

class Arrivals {
public:
    using Receiver = std::function<void(LoggedMail&)>;
    // Whether the MTA itself adds this recipient to messages.
    using IsCopy = std::function<bool(std::string_view recipient)>;

    // These are called as the lines are read, also for mail whose earlier lines are not known.
    struct Watchers {
        // It returns what the attempt counts as for the sender.
        std::function<OutcomeKind(const DeliveryAttempt&)> on_attempt = [](const DeliveryAttempt&) {
            return OutcomeKind::none;
        };
        // The MTA goes on with a message under another queue ID.
        std::function<void(std::string_view earlier, std::string_view later)> on_new_id = [](std::string_view,
                                                                                             std::string_view) {};
        // Postfix has given up on a message, and logs no line for the recipients that were left.
        std::function<void(std::string_view queue_id)> on_expiry = [](std::string_view) {};
    };

    static constexpr std::size_t usual_capacity = 50'000;

    Arrivals(Receiver receiver, IsCopy is_copy, Watchers watchers, std::size_t capacity = usual_capacity)
        : receiver_(std::move(receiver)),
          is_copy_(std::move(is_copy)),
          watchers_(std::move(watchers)),
          capacity_(capacity) {}

    [[nodiscard]] const Watchers& watchers() const { return watchers_; }

    Arrival& open(const LogLine& line, std::string_view instance, std::string_view queue_id);
    // For an ID that no client's line has introduced: the MTA's own mail, or mail from before the log.
    Arrival& open_without_origin(const LogLine& line, std::string_view instance, std::string_view queue_id);
    // Returns null if the ID is not known, or its message has ended or been passed on.
    Arrival* find(const LogLine& line, std::string_view instance, std::string_view queue_id);
    // Whether the logs have shown a message with this ID, on any host.
    [[nodiscard]] bool has_seen(std::string_view queue_id) const {
        return by_queue_id_.contains(queue_id) || still_queued_.contains(std::string(queue_id));
    }

    void set_message_id(Arrival& arrival, std::string_view message_id);
    void add_recipient(Arrival& arrival, Arrival::Recipient recipient);
    // The MTA goes on with `earlier`, which may be null, under the ID of `sequel`.
    static void add_sequel(Arrival* earlier, Arrival& sequel);
    // Takes a delivery that succeeded. If the next hop's log is read too, its arrival of the message is a repeat.
    void note_handover(Arrival& from, Arrival::Handover handover);

    // Returns the ID under which mail that was sent has come back from a filter, as far as the lines so far show, or
    // "".
    [[nodiscard]] std::string id_after_filter(const DeliveryAttempt& sent) const;

    // Passes on those for which there is no more room.
    void pass_on_surplus();
    void pass_on_all();

    [[nodiscard]] const ArrivalCounts& counts() const { return counts_; }
    [[nodiscard]] std::vector<std::string> usual_recipients() const { return usual_.addresses(); }

private:
    void forget_queue_id(std::string_view queue_id, const std::function<bool(const Arrival*)>& is_owner);
    void mark_repeat(const Arrival& from, Arrival::Handover& handover);
    void pass_on_oldest();
    void account_for(Arrival& arrival);
    void pass_on(Arrival& arrival);
    void note_added_recipients(const Arrival& arrival, std::uint64_t named);

    Receiver receiver_;
    IsCopy is_copy_;
    Watchers watchers_;
    std::size_t capacity_;
    std::deque<Arrival> arrivals_;
    std::unordered_multimap<std::string_view, Arrival*> by_queue_id_;
    std::unordered_map<std::string_view, Arrival*> last_by_message_id_;
    std::unordered_set<std::string> still_queued_;  // IDs that were passed on before their end
    std::uint64_t opened_ = 0;
    std::size_t recipients_kept_ = 0;
    ArrivalCounts counts_;
    UsualRecipients usual_;
};

}  // namespace mailweir::maillog

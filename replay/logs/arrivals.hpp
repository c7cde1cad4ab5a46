// Arrivals puts messages together from their log lines, for `replay`. An MTA names recipients only as it tries them, so
// each message is kept for up to an hour of log time, and then passed to the receiver in the order of arrival. A
// message that went through several queues is passed on once.
#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "limiter/model/message.hpp"
#include "replay/logs/log_line.hpp"

namespace mailweir::replay {

// A line that claims more recipients is taken to be damaged.
constexpr std::uint64_t max_recipient_count = 1'000'000;

// What the lines with one queue ID say of a message.
struct Arrival {
    struct Recipient {
        std::string given;     // by the client
        std::string expanded;  // by aliases
    };
    struct Handover {
        std::string queue_id;  // at the next hop
        TimePoint time;
    };

    std::uint64_t number = 0;
    TimePoint time;
    std::string host;
    std::string instance;
    std::string queue_id;
    std::string message_id;
    Message message;  // without recipients
    std::vector<Recipient> recipients;
    std::uint64_t recipient_count = 0;
    bool count_is_expanded = false;  // the count is of recipients after alias expansion, as Postfix's is
    bool accepted = false;
    bool ended = false;     // so its ID is free for another message
    bool released = false;  // it is mail that mailweir released
    bool repeat = false;    // the message was counted on an earlier hop
    bool piped = false;     // it was delivered to a command, which may be a filter that submits it again
    std::vector<Handover> handovers;
    std::vector<Arrival*> namesakes;  // later arrivals with its Message-ID
};

struct ArrivalCounts {
    std::uint64_t messages = 0;
    std::uint64_t recipients = 0;
    std::uint64_t unnamed_recipients = 0;
    std::uint64_t repeats = 0;
    std::optional<TimePoint> first;
    std::optional<TimePoint> last;
};

class Arrivals {
public:
    // A recipient that the log does not name is "".
    using Receiver = std::function<void(const Message&, TimePoint arrived)>;

    explicit Arrivals(Receiver receiver) : receiver_(std::move(receiver)) {}

    Arrival& open(const LogLine& line, std::string_view instance, std::string_view queue_id);
    // Returns null if the message began before the log, was made by the MTA, or has been passed on.
    Arrival* find(const LogLine& line, std::string_view instance, std::string_view queue_id);

    void set_message_id(Arrival& arrival, std::string_view message_id);
    void add_recipient(Arrival& arrival, std::string_view given, std::string_view expanded);
    // Takes the next hop's reply to a delivery. If that hop's log is read too, its arrival of the message counts as a
    // repeat.
    void note_reply(Arrival* from, std::string_view reply, TimePoint now);

    // Passes on those that have waited long enough, or for which there is no more room.
    void pass_on_old(TimePoint now);
    void pass_on_all();

    [[nodiscard]] const ArrivalCounts& counts() const { return counts_; }

private:
    void forget_queue_id(std::string_view queue_id, const std::function<bool(const Arrival*)>& is_owner);
    bool mark_repeat(const Arrival* from, std::string_view queue_id, TimePoint handed_over);
    void pass_on_oldest();
    void pass_on(Arrival& arrival);

    Receiver receiver_;
    std::deque<Arrival> arrivals_;
    std::unordered_multimap<std::string_view, Arrival*> by_queue_id_;
    std::unordered_map<std::string, Arrival*> by_message_id_;
    std::uint64_t opened_ = 0;
    std::size_t recipients_kept_ = 0;
    ArrivalCounts counts_;
};

}  // namespace mailweir::replay

// An Arrival is what the log lines with one queue ID say of a message. One message may make several: at each hop, after
// a filter, when it is requeued or split, and when mailweir releases it. Arrivals point only to later ones.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/time.hpp"
#include "limiter/model/message.hpp"
#include "limiter/model/outcome_kind.hpp"

namespace mailweir::maillog {

// A line that claims more recipients is taken to be damaged.
constexpr std::uint64_t max_recipient_count = 1'000'000;

// A client's connection to Postfix. Its last line has the totals.
struct Connection {
    std::uint64_t transactions = 0;
    std::optional<std::uint64_t> recipients_taken;
    bool took_no_message = false;
    std::uint64_t recipients_seen = 0;  // in those of its messages that have been passed on
};

struct Arrival {
    enum class Outcome : std::uint8_t {
        unknown,
        refused,
        on_hold,    // in the MTA's own queue
        discarded,  // by a milter, which is how mail that mailweir holds looks
        queued
    };
    // One attempt to deliver to it.
    struct Recipient {
        std::string given;     // by the client
        std::string expanded;  // by aliases
        std::size_t route = 0;
        bool left = false;                      // it was delivered, or the next hop took it
        OutcomeKind blame = OutcomeKind::none;  // what it counts as for the sender
        bool to_mailbox = false;
    };
    // A delivery that succeeded.
    struct Handover {
        TimePoint time;
        std::size_t route = 0;     // a hash of the way that it took
        std::string address;       // of the next hop; "" for a command or a Unix socket
        std::string queue_id;      // at the next hop, if its reply names one
        Arrival* taker = nullptr;  // the arrival with that ID
        bool to_mailbox = false;
    };

    std::uint64_t number = 0;
    TimePoint time;
    std::string host;
    std::string instance;
    std::string queue_id;
    std::string message_id;
    Message message;  // without recipients
    std::vector<Recipient> recipients;
    std::optional<std::string> held_recipient;  // the one that Postfix names when the message is held or discarded
    std::vector<std::string> added;             // recipients that another milter is known to have added
    std::uint64_t recipient_count = 0;
    std::uint64_t recipients_done = 0;  // delivered or bounced
    std::vector<Handover> handovers;
    std::shared_ptr<Connection> connection;

    Outcome outcome = Outcome::unknown;
    bool of_postfix = false;       // so recipient_count is after alias expansion, and the log tells when it ends
    bool has_origin = true;        // the log shows the client or the command that it came from
    bool has_content = false;      // it got further than the envelope
    bool sender_as_given = false;  // and not after the MTA has rewritten it
    bool ended = false;            // so its ID is free for another message
    bool released = false;         // it is mail that mailweir released
    bool service_unknown = false;  // the logger cut the name off, so `released` cannot be read from it
    bool repeat = false;           // the message was counted earlier
    bool filtered = false;         // it is a repeat that came back from a filter
    bool is_sequel = false;

    std::vector<Arrival*> sequels;     // the IDs under which the same MTA went on with it
    Arrival* next_namesake = nullptr;  // with the same Message-ID

    [[nodiscard]] bool is_accepted() const { return outcome >= Outcome::on_hold; }
};

}  // namespace mailweir::maillog

// A DeliveryAttempt is what an MTA's log says of one try to deliver to one recipient. The reply is the receiver's text,
// and the addresses are the sender's, so either may imitate the fields of a line. Each field is read from its own
// place.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "maillog/log_line.hpp"

namespace mailweir::maillog {

struct DeliveryAttempt {
    // `goes_on`: a host has not taken the mail, and the MTA tries the next. It names no recipient.
    enum class Status : std::uint8_t { sent, deferred, bounced, goes_on };

    std::string queue_id;
    TimePoint time;
    Duration delay{};    // since the MTA took the mail, rounded up
    std::string sender;  // if the log has shown it
    std::string given;
    std::string expanded;
    std::string relay;  // as the MTA logs it
    bool to_mailbox = false;
    bool is_forward = false;  // an alias has led to this address, so no milter has seen it
    Status status = Status::deferred;
    std::string text;          // why, in the MTA's words
    std::string reply;         // the receiver's part of that, from its code on; "" if it gave none
    bool at_greeting = false;  // it would not talk to this server at all

    // The address that was connected to, or "" for a command, a Unix socket or no connection.
    [[nodiscard]] std::string_view address() const;
    // LMTP to a port other than its own may also lead to a content filter.
    [[nodiscard]] bool is_surely_to_mailbox() const {
        return to_mailbox && (address().empty() || relay.ends_with(":24"));
    }
    // The normalised name of that host, or "" if it has none that could be an MX's.
    [[nodiscard]] std::string host() const;
};

// `fields` is the rest of the line after the recipients. The caller fills in the ID, the recipient and to_mailbox.
DeliveryAttempt postfix_attempt(const LogLine& line, std::string_view fields);
DeliveryAttempt sendmail_attempt(const LogLine& line, std::string_view fields);

// Reads "host mx.example.net[192.0.2.1] said: 421 ...", which Postfix logs before it tries another host.
std::optional<DeliveryAttempt> postfix_attempt_that_goes_on(const LogLine& line, std::string_view text);

}  // namespace mailweir::maillog

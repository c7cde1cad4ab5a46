// An address becomes a known correspondent only when mail has left for it. For new mail that passes, the step that
// judges it records that. These functions are for mail that leaves later, has left long ago, or does not leave after
// all.
#pragma once

#include <span>

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// What the history knows a message by, beside its envelope. It is stored, so its members must keep their names.
struct MailLabel {
    std::string id;        // mailweir's, if it was held
    std::string queue_id;  // the first that the MTA gave it
    std::string subject;
};
BOOST_DESCRIBE_STRUCT(MailLabel, (), (id, queue_id, subject))

struct SentMail {
    std::string user;
    std::string sender;
    std::vector<std::string> recipients;  // those that it has left for
    TimePoint at;
    // Only for a release, and if the MTA's log is followed: the relay's reply, and the message for these recipients.
    std::string reply;
    std::optional<Message> message;
    bool is_diverted = false;  // to a relay that its rule names, and so perhaps past the MTA
    std::optional<MailLabel> label;

    static SentMail of(const Message& message, const RecipientSet& left, TimePoint at);
};
BOOST_DESCRIBE_STRUCT(SentMail, (), (user, sender, recipients, at, reply, message, is_diverted, label))

// Returns how many of the messages have an owner that some rule could ask about. The others are passed over.
std::size_t learn_from(const Rules& rules, std::span<const SentMail> sent, CounterStore& store);

// Forgets the strangers that a verdict on new mail has made known, as far as the store can be reached.
void unlearn(const Verdict& verdict, CounterStore& store);

}  // namespace mailweir

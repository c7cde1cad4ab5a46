// The requests by which commands ask the sidecar when held mail will leave, and why it is late.
#pragma once

#include "delayq/protocol/selection.hpp"

namespace mailweir {

// What will become of a message, or of some of its recipients, if no new mail and no command comes.
struct Outlook {
    std::optional<std::uint64_t> place;  // among the mail that waits under the same rule and key, from 1
    std::optional<TimePoint> expected;   // when its last recipient leaves; none if it expires, or that is not known
    std::optional<TimePoint> expires;    // if any recipient will not leave within its lifetime
};
BOOST_DESCRIBE_STRUCT(Outlook, (), (place, expected, expires))

struct Outlooks {
    std::map<std::string, Outlook> by_id;
    std::string trouble;  // why some waiting mail has none
};
BOOST_DESCRIBE_STRUCT(Outlooks, (), (by_id, trouble))

struct AskOutlooks {
    static constexpr std::string_view name = "outlooks";
    using Reply = Outlooks;
    std::map<std::string, RecipientSet> mail;  // by ID
    bool continues = false;                    // a listing, whose pages should all go by one forecast
};
BOOST_DESCRIBE_STRUCT(AskOutlooks, (), (mail, continues))

// The messages of a selection that are late for one reason.
struct Delay {
    MailState state = MailState::paced;
    CounterId counter;   // of the rule that keeps them waiting the longest, if any
    std::string reason;  // if the state and the rule do not explain it
    std::string priority;
    std::uint64_t messages = 0;
    std::string id;  // of the first in line, or else of the oldest
    std::optional<std::uint64_t> place;
    std::optional<TimePoint> expected;
    std::optional<TimePoint> last_expected;
    std::uint64_t will_expire = 0;
    std::optional<TimePoint> expires;  // the first of those
    bool is_returned = false;          // mail of theirs that expires is returned, and not kept as failed
    Amounts needed;                    // the room under that rule and key for all mail in line, up to the last of these
    Message message;                   // one of them
};
BOOST_DESCRIBE_STRUCT(Delay, (),
                      (state, counter, reason, priority, messages, id, place, expected, last_expected, will_expire,
                       expires, is_returned, needed, message))

struct Delays {
    std::vector<Delay> all;  // the one with the most messages first
    bool paused = false;
    std::vector<std::string> warnings;
};
BOOST_DESCRIBE_STRUCT(Delays, (), (all, paused, warnings))

struct AskDelays {
    static constexpr std::string_view name = "delays";
    using Reply = Delays;
    Selection selection;      // by IDs, or by no more than a key, a login or a sender
    bool is_hurried = false;  // It does without the forecast if that would take long.
};
BOOST_DESCRIBE_STRUCT(AskDelays, (), (selection, is_hurried))

}  // namespace mailweir

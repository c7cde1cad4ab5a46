// decide_release() answers the sidecar's question whether held mail may go now. The mail is judged by the quarantine
// rules that are in force now, not by those that held it, since only then is every limit on outgoing mail exact.
//
// Mail that waits for several counters needs room in all of them at one moment, which may never come while each has
// other mail waiting. So when one counter has room and another has none, the first is charged for one recipient in
// advance. That reservation is refunded at the mail's next try. It is made only in the counter with the longer period,
// or of equal ones the later name. So a slow key cannot stall a fast one, and two messages never each keep the room
// that the other waits for. The counter with the longest period can always reserve, which bounds the wait.
#pragma once

#include "limiter/decision/verdict.hpp"

namespace mailweir {

struct HeldMail {
    Message message;  // with only the recipients in question
    TimePoint arrived;
    // Its holds so far. It has waited out the fixed ones, and has the turn for the paced ones.
    std::vector<Hold> holds;
    std::vector<CounterId> paid;           // the counters to which its count and size are charged already
    bool by_operator = false;              // an operator releases it, so it is charged but no limit stops it
    std::vector<Charge> reserved;          // from its last try; the caller must never pass the same ones twice
    std::vector<std::string> unmet_rules;  // as in HeldRecipients
    Level level = Level::normal;
    TimePoint last_turn;  // when mail of its owner last left this queue for the keys that it waits for, if any has
};
BOOST_DESCRIBE_STRUCT(HeldMail, (),
                      (message, arrived, holds, paid, by_operator, reserved, unmet_rules, level, last_turn))

struct ReleaseVerdict {
    Verdict verdict;
    std::string stranded;    // if not empty, why the mail can no longer be paced
    bool undecided = false;  // the store is down, or in doubt
    bool outdated = false;   // one of its keys is frozen or approved, which the sidecar does not know yet
    bool skipped =
        false;  // it was not judged, because older mail of its batch has the room, the connections or the time
    bool charged = false;          // some recipients may go, and their room is taken
    std::vector<Charge> reserved;  // for its next try
};
BOOST_DESCRIBE_STRUCT(ReleaseVerdict, (), (verdict, stranded, undecided, outdated, skipped, charged, reserved))

// Charges for the recipients that may go. With `charge` false, it only tells what would be held, and reserves room only
// if every recipient would be.
ReleaseVerdict decide_release(const Rules& rules, const HeldMail& asked, CounterStore& store, bool charge);

// Some recipients of a message, with their holds.
struct HeldParts {
    HeldMail mail;  // with all the recipients that the parts refer to; its own holds are not used
    std::vector<HeldRecipients> parts;
};
BOOST_DESCRIBE_STRUCT(HeldParts, (), (mail, parts))

// Returns for each part why these rules can no longer pace it, as when its rule is gone or its list emptied, or "".
std::vector<std::string> why_stranded(const Rules& rules, const HeldParts& held, TimePoint now);

}  // namespace mailweir

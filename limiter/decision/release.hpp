// decide_release() answers the sidecar's question whether held mail may go now. The mail is judged by the quarantine
// rules that are in force now, not by those that held it, since only then is every limit on outgoing mail exact.
#pragma once

#include "limiter/decision/verdict.hpp"

namespace mailweir {

struct HeldMail {
    Message message;  // with only the recipients in question
    TimePoint arrived;
    // Its holds so far. It has waited out the fixed ones, and has the turn for the paced ones.
    std::vector<Hold> holds;
    std::vector<CounterId> paid;  // the counters to which its count and size are charged already
    bool by_operator = false;     // an operator releases it, so it is charged but no limit stops it
};
BOOST_DESCRIBE_STRUCT(HeldMail, (), (message, arrived, holds, paid, by_operator))

struct ReleaseVerdict {
    Verdict verdict;
    std::string stranded;    // if not empty, why the mail can no longer be paced
    bool undecided = false;  // the store is down
    bool frozen = false;     // one of its keys is frozen, which the sidecar does not know yet
};
BOOST_DESCRIBE_STRUCT(ReleaseVerdict, (), (verdict, stranded, undecided, frozen))

// Charges for the recipients that may go. With `charge` false, it only tells what would be held.
ReleaseVerdict decide_release(const Rules& rules, const HeldMail& mail, CounterStore& store, bool charge);

// Returns why these rules can no longer pace the mail, as when its rule is gone, or "".
std::string why_stranded(const Rules& rules, const HeldMail& mail);

}  // namespace mailweir

// The verdict on held mail: "may this go now?" It is judged by the quarantine rules in force now, not by those that
// held it, since only then is every limit on the outflow exact.
#pragma once

#include "limiter/decision/verdict.hpp"

namespace mailweir {

struct HeldMail {
    Message message;  // with only the recipients in question
    TimePoint arrived;
    std::vector<Hold> holds;      // so far: it has served the fixed ones, and is first in line for the paced ones
    std::vector<CounterId> paid;  // where its count and size are charged already
    bool by_operator = false;     // then it is counted, but not stopped
};
BOOST_DESCRIBE_STRUCT(HeldMail, (), (message, arrived, holds, paid, by_operator))

struct ReleaseVerdict {
    Verdict verdict;
    std::string stranded;    // if not empty, why the mail can no longer be paced
    bool undecided = false;  // the store is down
    bool frozen = false;     // which the sidecar has yet to learn
};
BOOST_DESCRIBE_STRUCT(ReleaseVerdict, (), (verdict, stranded, undecided, frozen))

// Without a charge, it only tells what would be held.
ReleaseVerdict decide_release(const Rules& rules, const HeldMail& mail, CounterStore& store, bool charge);

// Why the mail can no longer be paced under these rules, or "".
std::string why_stranded(const Rules& rules, const HeldMail& mail);

}  // namespace mailweir

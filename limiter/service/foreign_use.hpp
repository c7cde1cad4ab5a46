// Any login can send with any address, so the counter of a sender's key may have the mail of another domain's login in
// it. ForeignUse marks such counters in the store. A scope may neither see nor reset one while it is marked, which is
// for as long as that mail can count there or wait for it. Any thread may call it.
#pragma once

#include <mutex>

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// Whether the key names a sender and no login.
bool is_open_to_any_login(const Per& per);

class ForeignUse {
public:
    // Call it for accepted mail. It writes to the store once in a period for each counter.
    void note(const Rules& rules, const Verdict& verdict, const Message& message, CounterStore& store);
    // Returns those of the rules' own counters that are marked. While the store is in doubt, that is all that could be.
    static std::set<CounterId> among(const Rules& rules, const std::set<CounterId>& counters, CounterStore& store);

private:
    bool is_due(const CounterId& counter, Duration period, TimePoint now);

    std::mutex mutex_;
    std::map<CounterId, TimePoint> marked_;
};

}  // namespace mailweir

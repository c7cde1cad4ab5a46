// The PeakFinder works out, for `learn`, what keys would have earned by the mail in logs. It runs that mail through the
// rules that have `earn`, with no limit in the way, and takes the peaks that its own store has then.
#pragma once

#include "limiter/rules/rule.hpp"
#include "limiter/store/memory_store.hpp"

namespace mailweir::replay {

class PeakFinder {
public:
    PeakFinder(Rules rules, std::size_t max_keys);

    // In the order of time.
    void add(Message message, TimePoint arrived, const RecipientSet& left, const Troubles& troubles);
    // Returns the peaks, and last what tells for how long the logs have covered each rule by now.
    std::vector<PastCharge> finish(TimePoint now);

private:
    Rules rules_;
    std::optional<TimePoint> first_;
    TimePoint now_;
    MemoryStore store_;
    std::uint64_t added_ = 0;
};

}  // namespace mailweir::replay

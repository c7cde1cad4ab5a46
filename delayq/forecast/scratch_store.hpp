// A ScratchStore is a store in memory that begins as the real one stands, and then goes its own way on another clock.
// It reads each counter and each correspondent from the real store when that is first used. It is for one thread.
#pragma once

#include <set>

#include "limiter/rules/rule.hpp"
#include "limiter/store/memory_store.hpp"

namespace mailweir {

class ScratchStore final : public MemoryStore {
public:
    // It keeps the backlog flags of the counters that are awaited from lapsing, as a sidecar would.
    using IsAwaited = std::function<bool(const CounterId&)>;
    ScratchStore(CounterStore& real, const Rules& rules, Clock clock, IsAwaited is_awaited)
        : MemoryStore(std::move(clock)),
          real_(real),
          rules_(rules),
          is_awaited_(std::move(is_awaited)),
          began_(real.now()) {}

    // These three throw StoreUnavailable if the real store is in doubt.
    StoreOutcome apply(const StoreRequest& request) override;
    CounterReadings read(const std::vector<CounterQuery>& queries) override;
    // Reads these counters ahead of their use, many at a time.
    void fetch(const std::set<CounterId>& counters);

    struct Repeated {
        std::uint64_t times = 0;
        TimePoint until;  // when the last of them has its room
    };
    // Makes the charges, which have just been made once, up to that many times more. It keeps to the room that there
    // is, except that a counter with a short period is kept full for as many periods as they need.
    Repeated repeat(const std::vector<Charge>& charges, std::uint64_t most_times);

private:
    void fetch(std::vector<CounterQuery> queries);
    void fetch_correspondents(const StoreRequest& request);
    void add_charge(const Claim& claim, const Amounts& amounts, TimePoint at);

    CounterStore& real_;
    const Rules& rules_;
    IsAwaited is_awaited_;
    TimePoint began_;
    std::set<CounterId> fetched_;
    std::set<std::pair<std::string, Digest>> looked_up_;
    std::map<CounterId, Claim> last_claims_;  // that were charged
};

}  // namespace mailweir

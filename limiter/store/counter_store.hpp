// The interface of every counter store. A store knows nothing of rules: it is given all the counters that one message
// touches, and checks and charges them in one atomic step, on its own clock.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "common/base/availability.hpp"
#include "limiter/model/amounts.hpp"
#include "limiter/model/small_vector.hpp"

namespace mailweir {

struct CounterId {
    std::string rule;
    std::string key;
    auto operator<=>(const CounterId&) const = default;
};
BOOST_DESCRIBE_STRUCT(CounterId, (), (rule, key))

// A counter is marked while mail waits for it, so that new mail cannot overtake. Unless it is renewed, a mark lapses
// after this long.
constexpr Duration backlog_flag_grace = std::chrono::seconds(30);

// What one message asks of one counter.
struct Claim {
    enum class Role : std::uint8_t {
        refusing,  // all its recipients fit, or the whole request is refused; charged for held recipients too
        paced,     // holds the recipients that do not fit, and all of them while it is marked
        capped,    // holds the recipients that do not fit
        tally,     // is charged for the recipients that leave, past its limits if need be
    };
    CounterId counter;
    Duration period{};
    Duration precision{};
    Amounts limits = no_limits;
    Role role = Role::refusing;
    std::uint32_t recipients = 0;  // of a door; the other roles' are in the groups
    bool dry_run = false;          // stops nothing, and is charged only for what it would have let pass
    bool paid = false;             // an earlier part of the message paid its count and size
    bool has_turn = false;         // the message is the oldest that waits, so the mark does not hold it
};

// Recipients that are under the same claims, doors apart. Earlier groups get room first.
struct ClaimGroup {
    std::uint32_t recipients = 0;
    SmallVector<std::uint32_t> claims;
    bool held = false;  // whatever the counters say
};

struct StoreRequest {
    Bytes size = 0;
    std::vector<Claim> claims;  // a counter that is charged or marked has only one
    std::vector<ClaimGroup> groups;
    bool charge = true;
    // If set, a group that is held by paced claims alone leaves its mark on them, with this time of arrival.
    std::optional<TimePoint> arrived;
    bool queued = false;     // the mail is known to be in the queue, so the mark's grace begins only when there is room
    bool may_guess = false;  // it is a look, and a wrong "there is room" only puts the refusal off
};

struct Shortfall {
    std::optional<Metric> metric;  // none if there is room, but other mail waits for it
    Duration wait{};               // until a door has room for all, or another role for one more recipient
};

struct StoreOutcome {
    struct OfClaim {
        Amounts used;         // before this request
        bool marked = false;  // likewise
        Amounts cost;         // charged, if the request charges
        std::optional<Shortfall> shortfall;
    };
    struct OfGroup {
        std::uint32_t passed = 0;
        std::vector<std::uint32_t> blockers;  // the claims that hold the rest
    };
    TimePoint now;
    bool refused = false;  // then nothing has a cost, and no group has passed
    std::vector<OfClaim> claims;
    std::vector<OfGroup> groups;
};

struct Charge {
    CounterId counter;
    TimePoint at;
    Duration precision{};
    Amounts amounts;
};
BOOST_DESCRIBE_STRUCT(Charge, (), (counter, at, precision, amounts))

// No more mail waits for the counter, of that which arrived up to this time.
struct DrainedCounter {
    CounterId counter;
    TimePoint newest;
};
BOOST_DESCRIBE_STRUCT(DrainedCounter, (), (counter, newest))

struct CounterPage {
    std::vector<CounterId> counters;
    std::uint64_t next = 0;  // 0 at the end
};

// The counters are out of reach, and the on_failure policy is to wait for them.
class StoreUnavailable : public std::runtime_error {
public:
    StoreUnavailable() : std::runtime_error("the store is down") {}
};

// Every method may be called from any thread.
class CounterStore {
public:
    CounterStore() = default;
    CounterStore(const CounterStore&) = delete;
    CounterStore& operator=(const CounterStore&) = delete;
    virtual ~CounterStore() = default;

    // May throw StoreUnavailable.
    virtual StoreOutcome apply(const StoreRequest& request) = 0;
    virtual void refund(const std::vector<Charge>& charges) = 0;
    virtual void renew_backlog_flags(const std::vector<CounterId>& counters) = 0;
    // A mark that newer mail has left stays for one more grace: that mail may be on its way to the queue.
    virtual void clear_backlog_flags(const std::vector<DrainedCounter>& ends) = 0;

    // Takes away all their charges. Their marks stay. May throw StoreUnavailable.
    virtual void reset(const std::vector<CounterId>& counters) = 0;
    // Some of the counters, from 0 or the last page's `next`. One may come twice. May throw StoreUnavailable.
    virtual CounterPage scan(std::uint64_t cursor) = 0;

    [[nodiscard]] virtual Availability availability() const { return {}; }
};

}  // namespace mailweir

// CounterStore is the interface to the counters, whether they are in memory or in Redis. There is one counter for each
// rule and key. A store knows nothing of rules: it is given all the counters that one message touches, and checks and
// charges them in one atomic step, on its own clock.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "common/base/availability.hpp"
#include "limiter/model/amounts.hpp"
#include "limiter/model/recipient_kinds.hpp"
#include "limiter/model/small_vector.hpp"
#include "limiter/store/correspondents.hpp"
#include "limiter/store/counter_id.hpp"
#include "limiter/store/window.hpp"
#include "limiter/store/window_shape.hpp"

namespace mailweir {

// A counter's backlog flag is set while held mail waits for it, and holds new mail back so that it cannot overtake. A
// flag that is not renewed lapses after this long, so that a dead sidecar cannot hold new mail for ever.
constexpr Duration backlog_flag_grace = std::chrono::seconds(30);

// What one message asks of one counter.
struct Claim {
    enum class Role : std::uint8_t {
        refusing,  // all its recipients fit, or the whole request is refused; charged for held recipients too
        paced,     // holds the recipients that do not fit, and all of them while the backlog flag is set
        capped,    // holds the recipients that do not fit
        tally,     // is charged for the recipients that leave, past its limits if need be
        meter,     // stops nothing, and is charged as a refusing claim would be, as far as that fits its limits
    };
    CounterId counter;
    WindowShape window;
    Amounts limits = no_limits;
    Role role = Role::refusing;
    std::uint32_t recipients = 0;     // only if it counts all; the other roles' recipients are in the groups
    bool dry_run = false;             // its rule is a dry run, so it is charged only for what it would have let pass
    bool paid = false;                // an earlier part of the message paid its count and size
    bool has_turn = false;            // this is the first message in line, so the backlog flag does not hold it
    RecipientKinds whom = everybody;  // the recipients that it applies to
    // It counts the different values that its groups give it, in place of recipients, and has no other limit. A value
    // that it has counted already needs no room. But once mail has waited for half a period, the backlog flag holds the
    // value that was used longest ago, so that it lapses. The claim never counts past its limit.
    bool is_distinct = false;
    std::optional<TimePoint> happened;  // when the event that it counts took place, if that is not now
    // Of the mail that waits for the counter in several nodes' queues, that with the earliest such time goes first. If
    // it is not set, the request's `arrived` counts.
    std::optional<TimePoint> in_line_since;

    // Whether it is charged for all its recipients, whether they pass or are held.
    [[nodiscard]] bool counts_all() const { return role == Role::refusing || role == Role::meter; }
    [[nodiscard]] bool may_stop_mail() const { return !dry_run && role != Role::meter && role != Role::tally; }
    // If so, groups list it even if it counts all. Its own `recipients` are then those that came before theirs.
    [[nodiscard]] bool needs_groups() const { return whom != everybody || is_distinct; }
    [[nodiscard]] TimePoint date_of_charge(TimePoint now) const {
        return window.date_of_charge(happened.value_or(now));
    }
};

// Recipients that are under the same claims, not counting those that count all. Earlier groups get room first.
struct ClaimGroup {
    std::uint32_t recipients = 0;
    SmallVector<std::uint32_t> claims;
    bool held = false;           // held whatever the counters say
    std::vector<Digest> values;  // empty, or one for each claim, which is 0 unless that is distinct
    // The rest matters only if the request names an owner, or has a claim that is not for everybody.
    Digest address = 0;
    RecipientKinds held_for = nobody;
    RecipientKinds refused_for = nobody;  // the whole request is
    bool is_answered = false;             // they have written to the sender, so they count as known

    [[nodiscard]] Digest value_at(std::size_t place) const { return values.empty() ? 0 : values[place]; }
    [[nodiscard]] bool is_held(bool is_known) const { return held || held_for.has(is_known); }
    void hold_for(RecipientKinds whom) {
        held = held || whom == everybody;
        if (whom != everybody) held_for.add(whom);
    }
};

struct StoreRequest {
    Bytes size = 0;
    std::vector<Claim> claims;  // only one for each counter, unless the request neither charges nor sets flags
    std::vector<ClaimGroup> groups;
    bool charge = true;
    // When the mail arrived. If this is set, a group that only paced claims hold sets their backlog flags.
    std::optional<TimePoint> arrived;
    // The mail is known to be in the queue, so the flag's grace begins only when there is room.
    bool queued = false;
    // The request is only an early check, so the store may answer "there is room" without being sure: a wrong answer
    // only puts the refusal off.
    bool may_guess = false;

    // Whose correspondents the groups' addresses are looked up in. Without an owner, all are strangers.
    std::string owner;
    CorrespondentLimits memory;
    bool learns = false;  // if it charges, the groups that pass become known
};

// Why a claim does not fit, and for how long.
struct Shortfall {
    std::optional<Metric> metric;  // none if there is room, but other mail waits for it
    Duration wait{};  // until there is room: for all recipients of a refusing claim, or for one more of any other
};

struct Charge {
    CounterId counter;
    TimePoint at;
    Duration precision{};
    Amounts amounts;
    // Those of a distinct claim. A refund takes back only a value that was new, and that no other mail has had since.
    std::vector<Digest> values;
};
BOOST_DESCRIBE_STRUCT(Charge, (), (counter, at, precision, amounts, values))

struct StoreOutcome {
    struct OfClaim {
        Amounts used;          // before this request
        bool flagged = false;  // whether the backlog flag was set before this request
        Amounts cost;          // charged, if the request charges
        std::optional<Shortfall> shortfall;
        std::vector<Digest> values;  // those that a distinct claim is charged for, whether they are new or not
    };
    struct OfGroup {
        std::uint32_t passed = 0;
        std::vector<std::uint32_t> blockers;  // the claims that hold the rest
        bool is_known = false;                // before this request
    };
    TimePoint now;
    bool refused = false;   // then nothing has a cost, and no group has passed
    bool in_doubt = false;  // the store may have answered from part of its data: see CounterStore::doubt()
    std::vector<OfClaim> claims;
    std::vector<OfGroup> groups;

    // Returns what the claim at this position of the request has been charged.
    [[nodiscard]] Charge charge_for(const Claim& claim, std::size_t position) const {
        const OfClaim& result = claims.at(position);
        return {claim.counter, claim.date_of_charge(now), claim.window.precision, result.cost, result.values};
    }
};

// A counter to be read. Nothing is charged, and no limit is checked.
struct CounterQuery {
    CounterId counter;
    WindowShape window;
    std::uint64_t value_limit = 0;  // if not 0, the counter is of different values, and this many fill it
    bool lists_values = false;      // the reading of such a counter is to have its window: see value_window.hpp
};

struct CounterReadings {
    struct OfCounter {
        Window window;                     // without its lapsed slots; for a counter of values, only if asked for
        bool flagged = false;              // its backlog flag is set
        std::uint64_t values = 0;          // how many a counter of values has
        std::optional<TimePoint> room_at;  // when there is room for a new value, if there is none now
    };
    TimePoint now;
    bool in_doubt = false;
    std::vector<OfCounter> counters;
};

// A charge that was made in another store, and the stored period of its window.
struct PastCharge {
    Charge charge;
    Duration period{};
};
BOOST_DESCRIBE_STRUCT(PastCharge, (), (charge, period))

// Says that all mail which waited for the counter and arrived up to `newest` has left.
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

    // The store's time, as far as it is known without asking.
    [[nodiscard]] virtual TimePoint now() const = 0;

    // May throw StoreUnavailable.
    virtual StoreOutcome apply(const StoreRequest& request) = 0;
    // Reads all the counters in one step. If Redis is down, the answer is in doubt.
    virtual CounterReadings read(const std::vector<CounterQuery>& queries) = 0;
    virtual void refund(const std::vector<Charge>& charges) = 0;
    // Raises the amounts of each one's slot to at least its own. If the store is down, that is left undone.
    virtual void raise(const std::vector<PastCharge>& peaks) = 0;
    virtual void renew_backlog_flags(const std::vector<CounterId>& counters) = 0;
    // A flag that newer mail has set stays for up to one more grace, since that mail may still be on its way to the
    // queue.
    virtual void clear_backlog_flags(const std::vector<DrainedCounter>& ends) = 0;

    // Removes all charges from the counters, but not their backlog flags. May throw StoreUnavailable.
    virtual void reset(const std::vector<CounterId>& counters) = 0;
    // Returns a page of the counters. The cursor is 0 or the last page's `next`. A counter may come twice. May throw
    // StoreUnavailable.
    virtual CounterPage scan(std::uint64_t cursor) = 0;

    virtual void learn(const OwnerContacts& learnt) = 0;
    // Returns how many it has forgotten. Unless they are `among` given ones, it may throw StoreUnavailable.
    virtual std::uint64_t forget(const CorrespondentFilter& gained) = 0;
    virtual CorrespondentCount count_correspondents(const CorrespondentFilter& gained, Duration memory) = 0;
    // Returns a page of those who have correspondents, as scan() does.
    virtual OwnerPage scan_owners(std::uint64_t cursor) = 0;

    [[nodiscard]] virtual Availability availability() const { return {}; }
    // Returns why the store's answers may be wrong now, or "": Redis is down, full, or has just lost its data.
    [[nodiscard]] virtual std::string doubt() const { return ""; }
};

}  // namespace mailweir

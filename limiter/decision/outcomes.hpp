// What has become of a key's mail is kept in up to three further counters: one for deliveries and failures, one for
// complaints, and one for deferrals. The addresses that are dead or have complained are kept as correspondents are,
// under an owner of their own, so they are bounded, saved and shared in the same way.
#pragma once

#include "limiter/rules/rule.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

// A key's outcomes within its rule's period.
struct Outcomes {
    std::map<OutcomeKind, Window> windows;  // for those of Rule::outcomes_counted()
    WindowShape shape;

    // The recipients that were delivered to or have failed.
    [[nodiscard]] std::uint64_t all() const;
    [[nodiscard]] std::uint64_t number_of(OutcomeKind kind) const;
    // Returns when there will be fewer of them than this, or nothing if there are now.
    [[nodiscard]] std::optional<TimePoint> time_of_fewer_than(OutcomeKind kind, std::uint64_t number) const;
};

// Records the outcome for the message's one recipient under each rule that counts it. A recipient that has failed or
// complained is also no longer a known correspondent, unless `blames_address` is false.
void record_outcome(const Rules& rules, const Message& message, OutcomeKind kind, TimePoint at, CounterStore& store,
                    bool blames_address = true);
// The same for some recipients of a message in a log, now.
void record_outcomes(const Rules& rules, const Message& message, const RecipientSet& recipients,
                     const Troubles& troubles, CounterStore& store);
// Takes back what record_outcome() has counted, as when a deferred recipient is delivered to after all.
void take_back_outcome(const Rules& rules, const Message& message, OutcomeKind kind, TimePoint at, CounterStore& store);

// Fills in Message::bounced, if any rule asks. While the store is down, nobody has bounced.
void mark_bounced(const Rules& rules, Message& message, CounterStore& store);

// Comes before an owner's key in the name under which the store has its bounced addresses.
constexpr std::string_view bounced_of = "bounced=";

}  // namespace mailweir

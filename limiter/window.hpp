// A sliding window. Charges within one slot's width share a slot, which lapses a period after the last of them: so
// room comes back up to one width late, and never early.
#pragma once

#include <vector>

#include "limiter/amounts.hpp"

namespace mailweir {

class Window {
public:
    struct Slot {
        TimePoint last;
        Amounts amounts;
    };

    Window() = default;
    explicit Window(std::vector<Slot> slots) : slots_(std::move(slots)) {}

    // Drops the slots that were last charged at or before this time.
    void forget_until(TimePoint time);
    void add(TimePoint at, Duration precision, const Amounts& amounts);
    void remove(TimePoint at, Duration precision, const Amounts& amounts);
    void shift(Duration step);
    // Dates no slot later than this.
    void cap_at(TimePoint time);

    [[nodiscard]] Amounts used() const;
    // The time up to which slots must be forgotten for the cost to fit; nothing if it fits now, or never will.
    [[nodiscard]] std::optional<TimePoint> obstacle_to(const Amounts& cost, const Amounts& limits) const;
    [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }

private:
    std::vector<Slot>::iterator slot_from(TimePoint start);

    std::vector<Slot> slots_;  // oldest first
};

}  // namespace mailweir

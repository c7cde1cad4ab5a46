// A Window is the sliding window of one counter: the charges of the last period. Time is cut into slots as wide as the
// rule's `precision`, and a slot's charges lapse together, one period after the last of them. So room comes back up to
// one slot late, and never early.
//
// The slots are packed, at some 14 bytes each, and their sum is kept, so a charge touches only the two ends.
#pragma once

#include <functional>
#include <vector>

#include "limiter/store/packing.hpp"

namespace mailweir {

class Window {
public:
    struct Slot {
        TimePoint last;
        Amounts amounts;
    };

    // Drops the slots that were last charged at or before this time.
    void forget_until(TimePoint time);
    void add(TimePoint at, Duration precision, const Amounts& amounts);
    // Adds what the slot lacks of these amounts, if anything.
    void raise(TimePoint at, Duration precision, Amounts amounts);
    // Adds a slot that is no older than any other.
    void append(const Slot& slot);
    // Does the same in place of the slot that ends at this offset, if that is not 0, and adds only `more` to the sum.
    void move_to_end(std::size_t end, const Slot& slot, const Amounts& more);
    void remove(TimePoint at, Duration precision, const Amounts& amounts);
    // Changes each slot's time, after the clock has been set. `new_time` must keep the slots in order.
    void redate(const std::function<TimePoint(TimePoint)>& new_time);

    [[nodiscard]] const Amounts& used() const { return used_; }
    // Returns the time up to which slots must lapse for the cost to fit, or nothing if it fits now or never will.
    [[nodiscard]] std::optional<TimePoint> obstacle_to(const Amounts& cost, const Amounts& limits) const;
    // The same for one more of a single metric.
    [[nodiscard]] std::optional<TimePoint> obstacle_to(Metric metric, std::uint64_t limit) const;
    [[nodiscard]] bool empty() const { return slots_.empty(); }
    // Returns the amounts of the slot that a charge at this time would join.
    [[nodiscard]] Amounts amounts_at(TimePoint at, Duration precision) const;
    // These two return the epoch if the window is empty.
    [[nodiscard]] TimePoint first_charge() const { return place_at(0).slot.last; }
    [[nodiscard]] TimePoint last_charge() const;
    [[nodiscard]] std::vector<Slot> slots() const;

    // Restores the window from what used() and packed_slots() returned.
    void assign(const Amounts& used, std::string_view packed_slots);
    [[nodiscard]] std::string_view packed_slots() const { return slots_; }

private:
    struct Place {
        std::size_t offset = 0;
        std::size_t length = 0;  // 0 past the last slot
        Slot slot;
    };

    [[nodiscard]] Place place_at(std::size_t offset) const;
    [[nodiscard]] std::size_t offset_before(std::size_t offset) const;
    // Finds the first slot that was last charged at or after this time.
    [[nodiscard]] Place place_from(TimePoint time) const;
    void put(const Place& place);

    Amounts used_;
    std::string slots_;  // oldest first
};

}  // namespace mailweir

// The window of a distinct claim has one slot for each value, dated by the last mail that had it. So it lapses, is
// saved and tells its waits as any window does. The slot's amounts are: `recipients` 1; `total_size` the value's
// digest; and `count` 1 while only one message has had the value, which alone may be refunded. The window's sum has
// only `recipients`. redis/values.lua must do the same.
#pragma once

#include <vector>

#include "limiter/model/digest.hpp"
#include "limiter/store/window.hpp"

namespace mailweir {

// Gives the window just these slots, which must be in the order of their dates.
void put_value_slots(Window& window, const std::vector<Window::Slot>& slots);

// Returns the values whose last mail was no later than this.
std::vector<Digest> values_in(const Window& window, TimePoint until = TimePoint::max());

// Returns those of the values that the window has.
std::vector<Digest> counted_among(const Window& window, std::vector<Digest> values);

// The values of these two must be sorted.
void add_values(Window& window, TimePoint at, const std::vector<Digest>& values);
void remove_values(Window& window, TimePoint at, const std::vector<Digest>& values);

}  // namespace mailweir

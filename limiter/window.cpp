#include "limiter/window.hpp"

#include <algorithm>

namespace mailweir {
namespace {

TimePoint slot_start(TimePoint at, Duration precision) {
    return at - at.time_since_epoch() % precision;
}

}  // namespace

std::vector<Window::Slot>::iterator Window::slot_from(TimePoint start) {
    return std::ranges::lower_bound(slots_, start, {}, &Slot::last);
}

void Window::forget_until(TimePoint time) {
    slots_.erase(slots_.begin(), std::ranges::upper_bound(slots_, time, {}, &Slot::last));
}

void Window::add(TimePoint at, Duration precision, const Amounts& amounts) {
    const TimePoint start = slot_start(at, precision);
    auto slot = slot_from(start);
    if (slot == slots_.end() || slot->last >= start + precision) slot = slots_.insert(slot, {at, {}});
    slot->last = std::max(slot->last, at);
    slot->amounts += amounts;
}

void Window::remove(TimePoint at, Duration precision, const Amounts& amounts) {
    const auto slot = slot_from(at);
    if (slot != slots_.end() && slot->last < slot_start(at, precision) + precision) slot->amounts -= amounts;
}

void Window::shift(Duration step) {
    for (Slot& slot : slots_) slot.last += step;
}

void Window::cap_at(TimePoint time) {
    for (Slot& slot : slots_) slot.last = std::min(slot.last, time);
}

Amounts Window::used() const {
    Amounts sum;
    for (const Slot& slot : slots_) sum += slot.amounts;
    return sum;
}

std::optional<TimePoint> Window::obstacle_to(const Amounts& cost, const Amounts& limits) const {
    if (first_excess({}, cost, limits)) return std::nullopt;
    Amounts newer;
    for (auto slot = slots_.rbegin(); slot != slots_.rend(); ++slot) {
        newer += slot->amounts;
        if (first_excess(newer, cost, limits)) return slot->last;
    }
    return std::nullopt;
}

}  // namespace mailweir

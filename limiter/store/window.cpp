#include "limiter/store/window.hpp"

#include <algorithm>

namespace mailweir {
namespace {

TimePoint slot_start(TimePoint at, Duration precision) {
    return at - at.time_since_epoch() % precision;
}

}  // namespace

Window::Place Window::place_at(std::size_t offset) const {
    if (offset == slots_.size()) return {offset};
    Unpacker in{packed_slots().substr(offset)};
    const Slot slot{in.time(), in.amounts()};
    return {offset, slots_.size() - offset - in.rest.size(), slot};
}

std::size_t Window::offset_before(std::size_t offset) const {
    constexpr std::size_t numbers_in_slot = 1 + all_metrics.size();
    std::size_t ends = 0;
    // A word at a time, for as long as it does not have the end of the slot before.
    for (; offset >= sizeof(std::uint64_t); offset -= sizeof(std::uint64_t)) {
        const std::size_t more = packed_ends_in_word(&slots_[offset - sizeof(std::uint64_t)]);
        if (ends + more > numbers_in_slot) break;
        ends += more;
    }
    for (; offset > 0; --offset)
        if (ends_packed_number(slots_[offset - 1]) && ++ends > numbers_in_slot) break;
    return offset;
}

Window::Place Window::place_from(TimePoint time) const {
    std::size_t found = slots_.size();
    while (found > 0) {
        const std::size_t earlier = offset_before(found);
        if (Unpacker{packed_slots().substr(earlier)}.time() < time) break;
        found = earlier;
    }
    return place_at(found);
}

void Window::put(const Place& place) {
    slots_.replace(place.offset, place.length, Packed(place.slot.last, place.slot.amounts).bytes());
}

void Window::forget_until(TimePoint time) {
    Unpacker in{slots_};
    while (!in.rest.empty() && Unpacker(in).time() <= time) {
        in.time();
        used_ -= in.amounts();
    }
    if (in.rest.size() < slots_.size()) slots_.erase(0, slots_.size() - in.rest.size());
}

void Window::add(TimePoint at, Duration precision, const Amounts& amounts) {
    const TimePoint start = slot_start(at, precision);
    Place place = place_from(start);
    if (place.length == 0 || place.slot.last >= start + precision) place = {place.offset, 0, {at, {}}};
    place.slot.last = std::max(place.slot.last, at);
    place.slot.amounts += amounts;
    put(place);
    used_ += amounts;
}

Amounts Window::amounts_at(TimePoint at, Duration precision) const {
    const TimePoint start = slot_start(at, precision);
    const Place place = place_from(start);
    return place.slot.last < start + precision ? place.slot.amounts : Amounts();
}

void Window::raise(TimePoint at, Duration precision, Amounts amounts) {
    amounts -= amounts_at(at, precision);
    if (amounts != Amounts()) add(at, precision, amounts);
}

void Window::append(const Slot& slot) {
    move_to_end(0, slot, slot.amounts);
}

void Window::move_to_end(std::size_t end, const Slot& slot, const Amounts& more) {
    const std::size_t start = offset_before(end);
    slots_.erase(start, end - start);
    slots_ += Packed(slot.last, slot.amounts).bytes();
    used_ += more;
}

void Window::remove(TimePoint at, Duration precision, const Amounts& amounts) {
    Place place = place_from(at);
    if (place.length == 0 || place.slot.last >= slot_start(at, precision) + precision) return;
    used_ -= place.slot.amounts;
    place.slot.amounts -= amounts;
    used_ += place.slot.amounts;
    put(place);
}

void Window::redate(const std::function<TimePoint(TimePoint)>& new_time) {
    std::string redated;
    for (const Slot& slot : slots()) redated += Packed(new_time(slot.last), slot.amounts).bytes();
    slots_ = std::move(redated);
}

std::optional<TimePoint> Window::obstacle_to(const Amounts& cost, const Amounts& limits) const {
    if (first_excess({}, cost, limits)) return std::nullopt;
    std::optional<TimePoint> obstacle;
    Amounts left = used_;
    for (Unpacker in{slots_}; !in.rest.empty() && first_excess(left, cost, limits); left -= in.amounts())
        obstacle = in.time();
    return obstacle;
}

std::optional<TimePoint> Window::obstacle_to(Metric metric, std::uint64_t limit) const {
    if (used_[metric] < limit) return std::nullopt;
    Amounts one;
    Amounts limits = no_limits;
    one[metric] = 1;
    limits[metric] = limit;
    return obstacle_to(one, limits);
}

TimePoint Window::last_charge() const {
    return place_at(offset_before(slots_.size())).slot.last;
}

std::vector<Window::Slot> Window::slots() const {
    std::vector<Slot> slots;
    for (Unpacker in{slots_}; !in.rest.empty();) slots.push_back({in.time(), in.amounts()});
    return slots;
}

void Window::assign(const Amounts& used, std::string_view packed_slots) {
    used_ = used;
    slots_ = packed_slots;
}

}  // namespace mailweir

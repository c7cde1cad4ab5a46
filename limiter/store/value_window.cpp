#include "limiter/store/value_window.hpp"

#include <algorithm>
#include <map>

#include <boost/unordered/unordered_flat_set.hpp>

#include "limiter/store/packing.hpp"

namespace mailweir {
namespace {

// Unpacking a long window costs as much as searching its bytes this many times.
constexpr std::size_t most_searches = 32;

// Returns where the value's slot ends, or 0. Only a slot's last four numbers can be 0 or 1, then 1, 0 and a digest.
std::size_t end_of_slot_with(const Window& window, Digest value) {
    constexpr std::size_t before = 3;
    const std::string_view slots = window.packed_slots();
    const Packed digest(value);
    for (std::size_t at = before; (at = slots.find(digest.bytes(), at)) != std::string_view::npos; ++at)
        if (slots[at - 1] == 0 && slots[at - 2] == 1 && (slots[at - 3] == 0 || slots[at - 3] == 1))
            return at + digest.bytes().size();
    return 0;
}

Window::Slot slot_for(Digest value, TimePoint at, bool is_new) {
    return {at, {.count = is_new ? 1U : 0U, .recipients = 1, .total_size = value}};
}

}  // namespace

std::vector<Digest> counted_among(const Window& window, std::vector<Digest> values) {
    if (values.size() > most_searches) {
        const std::vector<Digest> all = values_in(window);
        const boost::unordered_flat_set<Digest> counted(all.begin(), all.end());
        std::erase_if(values, [&](Digest value) { return !counted.contains(value); });
    } else {
        std::erase_if(values, [&](Digest value) { return end_of_slot_with(window, value) == 0; });
    }
    return values;
}

void put_value_slots(Window& window, const std::vector<Window::Slot>& slots) {
    std::string packed;
    for (const Window::Slot& slot : slots) packed += Packed(slot.last, slot.amounts).bytes();
    window.assign({.recipients = slots.size()}, packed);
}

std::vector<Digest> values_in(const Window& window, TimePoint until) {
    std::vector<Digest> values;
    for (const Window::Slot& slot : window.slots())
        if (slot.last <= until) values.push_back(slot.amounts.total_size);
    return values;
}

void add_values(Window& window, TimePoint at, const std::vector<Digest>& values) {
    if (values.size() <= most_searches && at >= window.last_charge()) {
        for (const Digest value : values) {
            const std::size_t end = end_of_slot_with(window, value);
            window.move_to_end(end, slot_for(value, at, end == 0), {.recipients = end == 0 ? 1U : 0U});
        }
        return;
    }
    std::vector<Window::Slot> slots = window.slots();
    std::map<Digest, TimePoint> earlier;
    std::erase_if(slots, [&](const Window::Slot& slot) {
        const Digest value = slot.amounts.total_size;
        return std::ranges::binary_search(values, value) && earlier.emplace(value, slot.last).second;
    });
    for (const Digest value : values) {
        const bool is_new = !earlier.contains(value);
        slots.push_back(slot_for(value, is_new ? at : std::max(at, earlier[value]), is_new));
    }
    if (!std::ranges::is_sorted(slots, {}, &Window::Slot::last))
        std::ranges::stable_sort(slots, {}, &Window::Slot::last);
    put_value_slots(window, slots);
}

void remove_values(Window& window, TimePoint at, const std::vector<Digest>& values) {
    std::vector<Window::Slot> slots = window.slots();
    std::erase_if(slots, [&](const Window::Slot& slot) {
        return slot.last == at && slot.amounts.count == 1 &&
               std::ranges::binary_search(values, slot.amounts.total_size);
    });
    put_value_slots(window, slots);
}

}  // namespace mailweir

#include "limiter/store/value_window.hpp"

#include <algorithm>
#include <map>

#include "limiter/store/packing.hpp"

namespace mailweir {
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
    std::vector<Window::Slot> slots = window.slots();
    std::map<Digest, TimePoint> earlier;
    std::erase_if(slots, [&](const Window::Slot& slot) {
        const Digest value = slot.amounts.total_size;
        return std::ranges::binary_search(values, value) && earlier.emplace(value, slot.last).second;
    });
    for (const Digest value : values) {
        const bool is_new = !earlier.contains(value);
        slots.push_back({is_new ? at : std::max(at, earlier[value]),
                         {.count = is_new ? 1U : 0U, .recipients = 1, .total_size = value}});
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

// A RecipientSet names some of a message's recipients by their positions in Message::recipients. It must be in
// ascending order, which the set operations here rely on.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <vector>

namespace mailweir {

using RecipientSet = std::vector<std::uint32_t>;

inline RecipientSet first_recipients(std::size_t count) {
    RecipientSet set(count);
    std::iota(set.begin(), set.end(), 0U);
    return set;
}

inline RecipientSet common_to(RecipientSet a, const RecipientSet& b) {
    std::erase_if(a, [&](std::uint32_t recipient) { return !std::ranges::binary_search(b, recipient); });
    return a;
}

inline RecipientSet without(RecipientSet a, const RecipientSet& b) {
    std::erase_if(a, [&](std::uint32_t recipient) { return std::ranges::binary_search(b, recipient); });
    return a;
}

inline RecipientSet joined(const RecipientSet& a, const RecipientSet& b) {
    RecipientSet both;
    std::ranges::set_union(a, b, std::back_inserter(both));
    return both;
}

// Keeps only the items at these positions.
template <class Item>
void keep_only(std::vector<Item>& items, const RecipientSet& kept) {
    std::vector<Item> all = std::move(items);
    items.clear();
    for (const std::uint32_t at : kept) items.push_back(std::move(all.at(at)));
}

// From positions among some recipients of a message, to positions in the message.
inline void renumber(RecipientSet& positions, const RecipientSet& among) {
    for (std::uint32_t& position : positions) position = among.at(position);
}

}  // namespace mailweir

// Leaders finds the keys with the largest sums in a stream, in a fixed amount of memory, by the Space-Saving algorithm
// of Metwally, Agrawal and El Abbadi. A key with more than one `capacity`th of the whole is always among them. Its sum
// is exact from when it last got a place, so it is never too high.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include <boost/describe/class.hpp>

namespace mailweir {

// It is stored, so its members must keep their names.
template <class Key, std::size_t capacity>
struct Leaders {
    struct Place {
        Key key;
        std::uint64_t sum = 0;
        std::uint64_t lead = 0;  // what the keys before it in this place have had
        BOOST_DESCRIBE_CLASS(Place, (), (key, sum, lead), (), ())
    };

    void add(const Key& key, std::uint64_t amount) {
        auto place = std::ranges::find(places, key, &Place::key);
        if (place == places.end() && places.size() < capacity) return places.push_back({key, amount});
        if (place == places.end()) {
            place = std::ranges::min_element(places, {}, [](const Place& one) { return one.lead + one.sum; });
            place->key = key;
            place->lead += std::exchange(place->sum, 0);
        }
        place->sum += amount;
    }

    void add_to(std::map<Key, std::uint64_t>& sums) const {
        for (const Place& place : places) sums[place.key] += place.sum;
    }

    std::vector<Place> places;
    BOOST_DESCRIBE_CLASS(Leaders, (), (places), (), ())
};

// Returns that many of the largest sums, the largest first.
template <class Key>
std::vector<std::pair<Key, std::uint64_t>> largest_of(const std::map<Key, std::uint64_t>& sums, std::size_t most) {
    std::vector<std::pair<Key, std::uint64_t>> largest(sums.begin(), sums.end());
    std::ranges::stable_sort(largest, std::greater(), &std::pair<Key, std::uint64_t>::second);
    largest.resize(std::min(largest.size(), most));
    return largest;
}

}  // namespace mailweir

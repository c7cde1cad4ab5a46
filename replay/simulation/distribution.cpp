#include "replay/simulation/distribution.hpp"

#include <algorithm>
#include <bit>

namespace mailweir::replay {

void Distribution::add(std::uint64_t value) {
    constexpr unsigned bits_kept = 10;
    const std::uint64_t step = std::bit_floor(std::max<std::uint64_t>(value >> (bits_kept - 1), 1));
    ++counts_[(value + step - 1) / step * step];
    ++size_;
    most_ = std::max(most_, value);
}

std::uint64_t Distribution::percentile(unsigned percent) const {
    std::uint64_t passed = 0;
    for (const auto& [value, count] : counts_) {
        passed += count;
        if (passed * 100 >= size_ * percent) return std::min(value, most_);
    }
    return 0;
}

}  // namespace mailweir::replay

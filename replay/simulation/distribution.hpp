// A Distribution gives the percentiles of a figure over many keys. It rounds large values, so it needs little memory.
#pragma once

#include <cstdint>
#include <map>

namespace mailweir::replay {

class Distribution {
public:
    void add(std::uint64_t value);
    // What this many percent of the values do not exceed. Past 1024 it may be up to 0.2% high; the most is exact.
    [[nodiscard]] std::uint64_t percentile(unsigned percent) const;
    [[nodiscard]] std::uint64_t size() const { return size_; }

private:
    std::map<std::uint64_t, std::uint64_t> counts_;
    std::uint64_t size_ = 0;
    std::uint64_t most_ = 0;
};

}  // namespace mailweir::replay

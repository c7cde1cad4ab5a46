// A rule can limit four metrics: messages, recipients, bytes, and bytes times recipients (total_size). Amounts has a
// number for each, and serves for limits, usage and costs alike.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

#include "common/base/units.hpp"

namespace mailweir {

enum class Metric : std::uint8_t { count, recipients, size, total_size };
BOOST_DESCRIBE_ENUM(Metric, count, recipients, size, total_size)
inline constexpr std::array all_metrics{Metric::count, Metric::recipients, Metric::size, Metric::total_size};

struct Amounts {
    std::uint64_t count = 0;
    std::uint64_t recipients = 0;
    Bytes size = 0;
    Bytes total_size = 0;

    std::uint64_t& operator[](Metric metric) { return this->*member_for(metric); }
    std::uint64_t operator[](Metric metric) const { return this->*member_for(metric); }
    [[nodiscard]] Amounts times(std::uint64_t factor) const {
        return {count * factor, recipients * factor, size * factor, total_size * factor};
    }
    Amounts& operator+=(const Amounts& more);
    // Stops at zero.
    Amounts& operator-=(const Amounts& less);
    auto operator<=>(const Amounts&) const = default;

private:
    static constexpr std::uint64_t Amounts::* member_for(Metric metric) {
        constexpr std::array members{&Amounts::count, &Amounts::recipients, &Amounts::size, &Amounts::total_size};
        return members.at(static_cast<std::size_t>(metric));
    }
};
BOOST_DESCRIBE_STRUCT(Amounts, (), (count, recipients, size, total_size))

Amounts operator+(Amounts a, const Amounts& b);

constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();
constexpr std::uint64_t highest_count = 1'000'000'000'000;
constexpr Amounts no_limits{unlimited, unlimited, unlimited, unlimited};

// Returns what a message of this size costs for that many recipients. `paid` leaves out its count and size, which are
// charged only once however many parts it leaves in.
Amounts cost_of(Bytes size, std::uint64_t recipients, bool paid);

// Returns the first metric that the cost takes past its limit. A metric that costs nothing is not checked.
std::optional<Metric> first_excess(const Amounts& used, const Amounts& cost, const Amounts& limits);

}  // namespace mailweir

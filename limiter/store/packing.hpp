// The memory store packs each number into as few bytes as it needs: seven bits to a byte, lowest first, with the top
// bit set in all but the last. The counter journal stores the same bytes, so the encoding must not change.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/failure.hpp"
#include "common/base/time.hpp"
#include "limiter/model/amounts.hpp"

namespace mailweir {

constexpr bool ends_packed_number(char byte) {
    return static_cast<unsigned char>(byte) < 0x80;
}

// The packed bytes of up to eight numbers.
class Packed {
public:
    template <class... Values>
    explicit Packed(const Values&... values) {
        (add(values), ...);
    }

    [[nodiscard]] std::string_view bytes() const { return {bytes_.data(), length_}; }

private:
    void add(std::uint64_t number) {
        std::size_t length = length_;  // A store to bytes_ would make the compiler load the member again.
        for (; number >= 0x80; number >>= 7U) bytes_.at(length++) = static_cast<char>(number | 0x80U);
        bytes_.at(length++) = static_cast<char>(number);
        length_ = length;
    }
    void add(Duration duration) { add(static_cast<std::uint64_t>(duration.count())); }
    void add(TimePoint time) { add(time.time_since_epoch()); }
    void add(const Amounts& amounts) {
        for (const Metric metric : all_metrics) add(amounts[metric]);
    }

    std::array<char, 80> bytes_{};
    std::size_t length_ = 0;
};

// Takes values off the front of the bytes. Throws BadValue if they run out.
struct Unpacker {
    std::uint64_t number() {
        std::uint64_t number = 0;
        unsigned shift = 0;
        for (const char* at = rest.begin(); at != rest.end() && shift < 64; shift += 7) {
            const char byte = *at++;
            number |= (static_cast<std::uint64_t>(byte) & 0x7fU) << shift;
            if (!ends_packed_number(byte)) continue;
            rest = {at, rest.end()};
            return number;
        }
        run_out();
    }
    Duration duration() { return Duration(static_cast<Duration::rep>(number())); }
    TimePoint time() { return TimePoint(duration()); }
    Amounts amounts() { return {number(), number(), number(), number()}; }

    // Takes a length and then that many bytes.
    std::string_view text() {
        const std::uint64_t length = number();
        if (length > rest.size()) run_out();
        const std::string_view text = rest.substr(0, length);
        rest.remove_prefix(length);
        return text;
    }

    // The throw has its own function so that the others stay small enough to be inlined.
    [[noreturn]] static void run_out() { throw BadValue("a record is cut short"); }

    std::string_view rest;
};

}  // namespace mailweir

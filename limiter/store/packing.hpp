// The memory store packs each number into as few bytes as it needs: seven bits to a byte, lowest first, with the top
// bit set in all but the last. The counter journal stores the same bytes, so the encoding must not change.
//
// A time takes eight bytes, so numbers up to that length are packed and unpacked in one 64-bit word, without a loop.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include <boost/endian/conversion.hpp>

#include "common/base/failure.hpp"
#include "common/base/time.hpp"
#include "limiter/model/amounts.hpp"

namespace mailweir {

constexpr bool ends_packed_number(char byte) {
    return static_cast<unsigned char>(byte) < 0x80;
}

constexpr std::uint64_t top_bit_of_each_byte = 0x8080'8080'8080'8080;

inline std::uint64_t word_at(const char* bytes) {
    return boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(bytes));
}

// Counts the numbers that end in these eight bytes. The product adds the bytes up in its highest.
inline std::size_t packed_ends_in_word(const char* bytes) {
    return ((~word_at(bytes) & top_bit_of_each_byte) >> 7U) * 0x0101'0101'0101'0101U >> 56U;
}

// Turns 56 bits into eight bytes of seven bits each.
constexpr std::uint64_t spread_over_bytes(std::uint64_t bits) {
    bits = (bits & 0x0000'0000'0fff'ffffU) | (bits & 0x00ff'ffff'f000'0000U) << 4U;
    bits = (bits & 0x0000'3fff'0000'3fffU) | (bits & 0x0fff'c000'0fff'c000U) << 2U;
    return (bits & 0x007f'007f'007f'007fU) | (bits & 0x3f80'3f80'3f80'3f80U) << 1U;
}

// Does the reverse, and ignores each byte's top bit.
constexpr std::uint64_t gathered_from_bytes(std::uint64_t bits) {
    bits = (bits & 0x007f'007f'007f'007fU) | (bits & 0x7f00'7f00'7f00'7f00U) >> 1U;
    bits = (bits & 0x0000'3fff'0000'3fffU) | (bits & 0x3fff'0000'3fff'0000U) >> 2U;
    return (bits & 0x0000'0000'0fff'ffffU) | (bits & 0x0fff'ffff'0000'0000U) >> 4U;
}

// The packed bytes of up to eight numbers.
class Packed {
public:
    template <class... Values>
    explicit Packed(const Values&... values) {
        static_assert((sizeof(Values) + ...) <= 8 * sizeof(std::uint64_t));
        (add(values), ...);
    }

    [[nodiscard]] std::string_view bytes() const { return {bytes_.data(), length_}; }

private:
    void add(std::uint64_t number) {
        if (number < 0x80)
            bytes_[length_++] = static_cast<char>(number);
        else
            add_long(number);
    }
    void add_long(std::uint64_t number) {
        for (; number >> 56U != 0; number >>= 7U) bytes_[length_++] = static_cast<char>(number | 0x80U);
        const std::uint64_t word = spread_over_bytes(number);
        const unsigned last = (63U - static_cast<unsigned>(std::countl_zero(word))) / 8;
        const std::uint64_t continued = top_bit_of_each_byte & ((std::uint64_t{1} << (8 * last)) - 1);
        boost::endian::store_little_u64(reinterpret_cast<unsigned char*>(&bytes_[length_]), word | continued);
        length_ += last + 1;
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
        if (rest.empty() || !ends_packed_number(rest.front())) return long_number();
        const auto number = static_cast<unsigned char>(rest.front());
        rest.remove_prefix(1);
        return number;
    }
    std::uint64_t long_number() {
        if (rest.size() >= sizeof(std::uint64_t)) {
            const std::uint64_t word = word_at(&rest.front());
            if (const std::uint64_t ends = ~word & top_bit_of_each_byte; ends != 0) {
                rest.remove_prefix(static_cast<std::size_t>(std::countr_zero(ends)) / 8 + 1);
                return gathered_from_bytes(word & (ends ^ (ends - 1)));
            }
        }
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

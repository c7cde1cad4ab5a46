#include "limiter/store/packing.hpp"

#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(packing)

std::string packed_byte_by_byte(std::uint64_t number) {
    std::string bytes;
    for (; number >= 0x80; number >>= 7U) bytes += static_cast<char>(number | 0x80U);
    return bytes + static_cast<char>(number);
}

BOOST_AUTO_TEST_CASE(keeps_the_journals_bytes_for_numbers_of_every_length) {
    for (const std::uint64_t pattern : {~0UL, 1UL << 63U, 0xa5c3'9617'e84b'd27fUL}) {
        for (unsigned shift = 0; shift < 64; ++shift) {
            const std::uint64_t number = pattern >> shift;
            const std::string bytes = packed_byte_by_byte(number);
            BOOST_TEST(Packed(number).bytes() == bytes);
            for (const std::string& after : {std::string(), std::string(9, '\x7f'), std::string(9, '\xff')}) {
                const std::string record = bytes + after;
                Unpacker in{record};
                BOOST_TEST(in.number() == number);
                BOOST_TEST(in.rest == after);
            }
            BOOST_CHECK_THROW(Unpacker{std::string_view(bytes).substr(0, bytes.size() - 1)}.number(), BadValue);
        }
    }
}

BOOST_AUTO_TEST_CASE(has_room_for_eight_of_the_longest) {
    const Amounts most{~0UL, ~0UL, ~0UL, ~0UL};
    BOOST_TEST(Packed(most, most).bytes().size() == 80U);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test

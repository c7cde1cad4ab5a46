// A Checksum guards a piece of a stored file against truncation and damage. It is stored as two 64-bit big-endian
// numbers: the piece's length and its hash64().
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include <boost/endian/buffers.hpp>

#include "common/base/failure.hpp"
#include "common/base/hash.hpp"

namespace mailweir {

struct Checksum {
    using Stored = std::array<boost::endian::big_uint64_buf_t, 2>;
    static constexpr std::size_t width = sizeof(Stored);

    std::uint64_t length = 0;
    std::uint64_t checksum = 0;

    static Checksum of(std::string_view piece) { return {piece.size(), hash64(piece)}; }

    static Checksum parse(std::string_view bytes) {
        if (bytes.size() != width) throw BadValue("it is cut short");
        Stored stored{};
        std::memcpy(stored.data(), bytes.data(), width);
        return {stored[0].value(), stored[1].value()};
    }

    [[nodiscard]] std::string bytes() const {
        const Stored stored{Stored::value_type(length), Stored::value_type(checksum)};
        std::string text(width, '\0');
        std::memcpy(text.data(), stored.data(), width);
        return text;
    }

    bool operator==(const Checksum&) const = default;
};

}  // namespace mailweir

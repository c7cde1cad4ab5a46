// A Checksum guards a piece of a stored file against truncation and damage. It is stored as two 64-bit big-endian
// numbers: the piece's length and its hash64().
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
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

// Returns the bytes of a file that is a heading, a Checksum and the content.
inline std::string with_checksum(std::string_view heading, std::string_view content) {
    return std::string(heading).append(Checksum::of(content).bytes()).append(content);
}

// Returns the content of such a file, or nothing if the file has another heading or is damaged.
inline std::optional<std::string> checked_content(std::string_view heading, std::string_view bytes) {
    const std::string_view content = bytes.substr(std::min(heading.size() + Checksum::width, bytes.size()));
    return bytes == with_checksum(heading, content) ? std::optional<std::string>(content) : std::nullopt;
}

}  // namespace mailweir

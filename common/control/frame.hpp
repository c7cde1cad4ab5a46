// Requests and replies cross a control socket in frames: a 32-bit big-endian length and that many bytes. A request
// holds the protocol's version, a space, its name, a line feed and its record. A reply holds a zero byte and its
// record, or else an exit code in one byte and the text of the error.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include <boost/endian/conversion.hpp>

namespace mailweir {

using FrameLength = std::array<unsigned char, 4>;
constexpr std::uint32_t max_frame_length = 256U << 20U;

// Raise the number when a request or a reply changes its meaning. Version 1 had no such prefix and skipped unknown
// members. It takes the prefix for a part of the name, and so refuses every request of a later version.
constexpr std::string_view control_version_prefix = "2 ";

// Every server answers this request at once, with an empty record.
constexpr std::string_view ping_request = "ping";

inline std::string framed(std::string_view payload) {
    FrameLength length{};
    boost::endian::store_big_u32(length.data(), static_cast<std::uint32_t>(payload.size()));
    return std::string(length.begin(), length.end()).append(payload);
}

inline std::string request_frame(std::string_view name, std::string_view record) {
    return framed(std::string(control_version_prefix).append(name).append(1, '\n').append(record));
}

inline std::uint32_t length_of(const FrameLength& length) {
    return boost::endian::load_big_u32(length.data());
}

}  // namespace mailweir

// These functions parse and format durations and sizes as people write them. The parsers throw BadValue.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/time.hpp"

namespace mailweir {

using Bytes = std::uint64_t;

// "90s", "1h30m", "2 days"; a bare number is seconds. At most 100 years.
Duration parse_duration(std::string_view text);

// "512", "100k", "1.5 GiB", all powers of 1024. At most 4096T, so that sums stay exact even as doubles.
Bytes parse_size(std::string_view text);

// "30%", from 1 to 100.
unsigned parse_percent(std::string_view text);
// These two are for a share from "0.01%" to "100%", in hundredths of a percent.
constexpr unsigned whole_fine_percent = 10'000;
unsigned parse_fine_percent(std::string_view text);
std::string format_fine_percent(std::uint64_t hundredths);

// "1h30m", rounded up to a second.
std::string format_duration(Duration duration);

// "1.5G", rounded to one decimal.
std::string format_size(Bytes size);

// "0.032%", with two significant digits below 10%.
std::string share_in_words(std::uint64_t part, std::uint64_t whole);

}  // namespace mailweir

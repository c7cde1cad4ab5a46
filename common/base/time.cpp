#include "common/base/time.hpp"

#include <fmt/chrono.h>

namespace mailweir {
namespace {

std::tm utc(TimePoint time) {
    return fmt::gmtime(std::time_t{std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count()});
}

}  // namespace

TimePoint system_now() {
    return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

std::string rfc3339(TimePoint time) {
    return fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", utc(time));
}

std::string rfc5322(TimePoint time) {
    return fmt::format("{:%a, %d %b %Y %H:%M:%S} +0000", utc(time));
}

}  // namespace mailweir

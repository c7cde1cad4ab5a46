#include "replay/run/progress.hpp"

#include <unistd.h>

#include <iostream>

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace mailweir::replay {
namespace {

constexpr std::string_view wipe_line = "\r\x1b[K";
constexpr std::uint64_t lines_between_updates = 100'000;

}  // namespace

Progress::Progress(const MergedLogs& logs) : logs_(logs), on_terminal_(::isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
    if (on_terminal_) std::cerr << wipe_line;
}

void Progress::update(TimePoint reached) {
    const std::uint64_t lines = logs_.counts().all;
    if (!on_terminal_ || lines < next_at_line_) return;
    next_at_line_ = lines + lines_between_updates;
    const auto share = logs_.share_read();
    std::cerr << fmt::format("{}Replaying: {}{}, at {}", wipe_line, share ? fmt::format("{:.0f}%, ", *share * 100) : "",
                             counted(lines, "line"), rfc3339(reached));
}

}  // namespace mailweir::replay

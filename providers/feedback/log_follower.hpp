// A LogFollower gives the lines of a log as they are written, each once, and can go on from a place that it has told
// before. It is for one thread. Errors are thrown as std::runtime_error, and name the log.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.hpp"

namespace mailweir {

// How `status` names a gap in the feedback.
constexpr std::string_view uncounted_bounces = "some bounces are not counted";
constexpr std::string_view journal_drops_lines = "journald drops the MTA's lines past its rate limit";

class LogFollower {
public:
    LogFollower() = default;
    LogFollower(const LogFollower&) = delete;
    LogFollower& operator=(const LogFollower&) = delete;
    virtual ~LogFollower() = default;

    // Returns some more lines, or none if there are no more for now.
    virtual std::vector<std::string> read() = 0;
    // The place after the lines that it has given. It is stored.
    [[nodiscard]] virtual std::string place() const = 0;
};

// Without a place, these begin at the end.
std::unique_ptr<LogFollower> follow_file(const Path& path, const std::optional<std::string>& place);
std::unique_ptr<LogFollower> follow_journal(const std::optional<std::string>& place);

}  // namespace mailweir

// The replay command. It reads the config and the logs, and touches no store, process or state_dir.
#pragma once

#include <vector>

#include "common/base/file.hpp"

namespace mailweir {

struct ReplayOptions {
    std::vector<std::string> logs;
    std::size_t top = 10;
};

void replay_logs(const Path& config_file, const ReplayOptions& options, bool json);

}  // namespace mailweir

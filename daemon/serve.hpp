#pragma once

#include "common/base/file.hpp"

namespace mailweir {

struct Services {
    bool milter = false;
    bool delayq = false;
};

// `mailweir milter`, `delayq` and `run`: serves until SIGTERM or SIGINT, and reloads on SIGHUP.
void serve(const Path& config_file, Services services);

}  // namespace mailweir

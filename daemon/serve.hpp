// Runs mailweir as a service: the milter, the sidecar or both in one process, together with the metrics server. This is
// where they are started from the config, reloaded and stopped, and where signals and systemd are dealt with.
#pragma once

#include "common/base/file.hpp"

namespace mailweir {

// Which of the two services this process runs.
struct Services {
    bool milter = false;
    bool delayq = false;
};

// Returns after SIGTERM or SIGINT, and reloads the config on SIGHUP. Call it before any other thread is started, since
// it blocks those signals. Throws Failure if a service cannot start, or if libmilter has failed.
void serve(const Path& config_file, Services services);

}  // namespace mailweir

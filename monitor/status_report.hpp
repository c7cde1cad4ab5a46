// What both processes tell of themselves, asked over their control sockets. Asking blocks.
#pragma once

#include "common/storage/state_dir.hpp"
#include "delayq/protocol/status.hpp"
#include "milter/session/status.hpp"

namespace mailweir {

template <class Status>
struct ProcessStatus {
    std::optional<Status> status;
    std::string trouble;  // why there is none
};

struct StatusReport {
    ProcessStatus<MilterStatus> milter;
    ProcessStatus<SidecarStatus> sidecar;
    TimePoint time;
};

// For a scrape: it waits for no relay, and has an idle one tried at most once a minute.
StatusReport quick_status_report(const StateDir& state);

// For a person: it has the idle relays tried now, and waits a few seconds for them.
// Throws Failure if this user may not ask.
StatusReport fresh_status_report(const StateDir& state);

}  // namespace mailweir

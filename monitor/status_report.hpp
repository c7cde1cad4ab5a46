// Collects the status of one node's milter and sidecar, by asking each over its control socket. The calls block for up
// to a few seconds. A process that does not answer is reported as down. They throw Failure, EX_NOPERM, if this user may
// not use the sockets.
#pragma once

#include "delayq/protocol/status.hpp"
#include "milter/session/status.hpp"
#include "nodes/nodes.hpp"

namespace mailweir {

template <class Status>
struct ProcessStatus {
    std::optional<Status> status;  // Empty if the process did not answer.
    std::string trouble;           // Why it did not.
};

struct StatusReport {
    ProcessStatus<MilterStatus> milter;
    ProcessStatus<SidecarStatus> sidecar;
    TimePoint time;
};

// This is for frequent polling. It waits for no relay, and has the sidecar test an idle one at most once a minute.
StatusReport quick_status_report(Nodes& nodes, const Node& node = {.is_self = true});

// This is for a person who asks. It has the sidecar test the idle relays now, and waits a few seconds for the results.
StatusReport fresh_status_report(Nodes& nodes, const Node& node);

}  // namespace mailweir

// The Sidecar is the delay queue as a running service. It releases held mail and answers the control socket, all on one
// event loop and in short steps. docs/internals/architecture.md lists the threads around that loop.
#pragma once

#include <memory>

#include "common/control/server.hpp"
#include "common/storage/state_dir.hpp"
#include "delayq/model/settings.hpp"

namespace mailweir {

class Sidecar {
public:
    // Serves at once. The handlers answer the control socket's requests that need the config file, such as Reload.
    Sidecar(const StateDir& state, const QueueSettings& settings, const ControlHandlers& quick,
            const SlowControlHandlers& slow);
    Sidecar(const Sidecar&) = delete;
    Sidecar& operator=(const Sidecar&) = delete;
    // Withdraws the deliveries that it still can, and waits a few seconds for the answers to the others.
    ~Sidecar();

    // From any thread.
    void configure(QueueSettings settings);

private:
    class Service;
    std::unique_ptr<Service> service_;
};

}  // namespace mailweir

// InFlight counts the messages and callbacks that are under way, so that a stop can wait for them. libmilter does not
// wait: its threads go on calling after smfi_main() has returned. Every method may be called from any thread.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include "common/base/time.hpp"

namespace mailweir {

class InFlight {
public:
    // The message or callback counts as under way while its Pass lives. The Pass is empty if drain() has refused it.
    using Pass = std::unique_ptr<InFlight, void (*)(InFlight*)>;

    Pass begin_message();
    Pass begin_callback();

    // Refuses new messages and gives those under way some time. Then refuses callbacks, and waits for the running ones.
    void drain(Duration timeout);

private:
    struct Count {
        int under_way = 0;
        bool refused = false;
    };

    template <Count InFlight::* which>
    Pass begin();

    std::mutex mutex_;
    std::condition_variable ended_;
    Count messages_;
    Count callbacks_;
};

}  // namespace mailweir

// Relays is what a step of the sidecar needs of those that carry out deliveries. RelayPools does it over SMTP, and the
// unit tests without sockets.
#pragma once

#include "common/base/time.hpp"

namespace mailweir {

class Relays {
public:
    Relays() = default;
    Relays(const Relays&) = delete;
    Relays& operator=(const Relays&) = delete;
    virtual ~Relays() = default;

    // Starts the deliveries that the limiter has agreed to since the last step.
    virtual void start_deliveries(TimePoint now) = 0;
    // Asks the limiter about the mail that could go next. Returns whether another step should follow at once.
    virtual bool dispatch(TimePoint now) = 0;
};

}  // namespace mailweir

// Carries out operators' commands on keys. Errors are Failure.
#pragma once

#include "common/control/server.hpp"
#include "limiter/service/key_requests.hpp"
#include "limiter/service/limiter.hpp"

namespace mailweir {

class KeyCommandHandler {
public:
    // The clock is the store's.
    KeyCommandHandler(Limiter& limiter, Clock clock) : limiter_(limiter), clock_(std::move(clock)) {}

    void add_handlers(ControlHandlers& handlers);

    std::vector<Usage> usage(const std::string& typed_key);
    UsagePage top(const AskTop& request);
    Ordered order(const Order& request);

private:
    Limiter& limiter_;
    Clock clock_;
};

}  // namespace mailweir

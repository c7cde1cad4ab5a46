// KeyCommandHandler carries out, inside the milter, the operator's commands on keys: the requests in key_requests.hpp.
// It resolves what the operator typed to a key, and throws Failure if it cannot or if the store is down.
#pragma once

#include "common/control/server.hpp"
#include "limiter/service/key_requests.hpp"
#include "limiter/service/limiter.hpp"

namespace mailweir {

class KeyCommandHandler {
public:
    // The clock must be the one that the counter store uses.
    KeyCommandHandler(Limiter& limiter, Clock clock) : limiter_(limiter), clock_(std::move(clock)) {}

    void add_handlers(ControlHandlers& handlers);

    std::vector<Usage> usage(const std::string& typed_key);
    UsagePage top(const AskTop& request);
    DirectiveGiven order(const GiveDirective& request);

private:
    Limiter& limiter_;
    Clock clock_;
};

}  // namespace mailweir

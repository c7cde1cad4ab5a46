// KeyCommandHandler carries out, inside the milter, the operator's commands on keys: the requests in key_requests.hpp.
// It throws Failure if what the operator typed means no key, or if the store is down.
#pragma once

#include "common/control/server.hpp"
#include "limiter/service/key_requests.hpp"
#include "limiter/service/limiter.hpp"

namespace mailweir {

class KeyCommandHandler {
public:
    // The clock must be the one that the counter store uses.
    KeyCommandHandler(Limiter& limiter, Clock clock, QueueCheck check_queue)
        : limiter_(limiter), clock_(std::move(clock)), check_queue_(std::move(check_queue)) {}

    void add_handlers(ControlHandlers& handlers);

    UsageOfKey usage(const std::string& typed_key);
    CounterMatches counters(const AskCounters& request);
    UsagePage top(const AskTop& request);
    DirectiveGiven order(const GiveDirective& request);

private:
    std::vector<Usage> usage_over(const Rules& rules, const std::string& key);
    // Returns one page of the counters that the pattern matches, or without one of all, under the rule if one is named.
    CounterPage find_counters(const Rules& rules, const std::string& rule, const std::optional<KeyPattern>& pattern,
                              std::uint64_t cursor);
    DirectiveGiven reset(const Rules& rules, Directive directive, const GiveDirective& request);
    // Takes out the counters that a scope may not reset. Returns whether there are any.
    bool spare_foreign_use(const Rules& rules, std::vector<CounterId>& counters);
    DirectiveGiven end(const Rules& rules, const Directive& typed, const Scope& scope);
    void clear(const std::vector<CounterId>& counters);
    KeyChange record(const Rules& rules, Directive directive, std::optional<Duration> lasting = {});

    Limiter& limiter_;
    Clock clock_;
    QueueCheck check_queue_;
};

}  // namespace mailweir

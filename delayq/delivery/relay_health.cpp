#include "delayq/delivery/relay_health.hpp"

namespace mailweir {
namespace {

constexpr std::uint32_t failed_deliveries_that_stop = 3;

}  // namespace

std::optional<RelayOutage> RelayHealth::outage() const {
    if (!breaker_.is_down()) return std::nullopt;
    return RelayOutage{breaker_.availability().trouble, next_try()};
}

std::optional<Availability> RelayHealth::availability() const {
    return breaker_.is_up() || breaker_.is_down() ? std::optional(breaker_.availability()) : std::nullopt;
}

void RelayHealth::connected(TimePoint now) {
    // A relay that fails every message may still greet as usual.
    if (failed_deliveries_ < failed_deliveries_that_stop) breaker_.succeeded(now);
}

void RelayHealth::answered(TimePoint now) {
    failed_deliveries_ = 0;
    breaker_.succeeded(now);
}

void RelayHealth::failed_to_deliver(std::string trouble, TimePoint now) {
    if (++failed_deliveries_ >= failed_deliveries_that_stop) breaker_.failed(std::move(trouble), now);
}

void RelayHealth::start_afresh() {
    failed_deliveries_ = 0;
    breaker_.reset_back_off();
}

}  // namespace mailweir

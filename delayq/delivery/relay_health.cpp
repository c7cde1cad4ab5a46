#include "delayq/delivery/relay_health.hpp"

namespace mailweir {
namespace {

constexpr std::uint32_t failed_deliveries_that_stop = 3;
constexpr Duration memory_of_hang_up = std::chrono::minutes(5);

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

void RelayHealth::hung_up(unsigned messages, TimePoint now) {
    // Connections that were in use together may all be closed together.
    if (now < paused_until_) return;
    if (now - last_hang_up_ > memory_of_hang_up / 2) hang_ups_ = 0;
    last_hang_up_ = now;
    paused_until_ = now + back_off.after(++hang_ups_);
    messages_allowed_ = messages;
}

bool RelayHealth::may_reuse_after(unsigned messages, TimePoint now) const {
    return messages < messages_allowed_ || now - last_hang_up_ > memory_of_hang_up;
}

void RelayHealth::try_now() {
    breaker_.try_now();
    paused_until_ = {};
}

void RelayHealth::start_afresh() {
    last_hang_up_ = paused_until_ = {};
    failed_deliveries_ = 0;
    breaker_.reset_back_off();
}

}  // namespace mailweir

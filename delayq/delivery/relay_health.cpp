#include "delayq/delivery/relay_health.hpp"

#include <algorithm>

namespace mailweir {
namespace {

// One or two may be the messages' fault, and must not hold up other mail.
constexpr std::uint32_t failed_deliveries_that_stop = 3;

}  // namespace

Duration back_off(std::uint32_t failures, Duration first, Duration longest) {
    Duration wait = first;
    for (std::uint32_t i = 1; i < failures && wait < longest; ++i) wait *= 2;
    return std::min(wait, longest);
}

void RelayHealth::connected() {
    // A relay that fails each message may well greet.
    if (failed_deliveries_ >= failed_deliveries_that_stop) return;
    stops_ = 0;
    trouble_.clear();
}

void RelayHealth::failed_to_connect(std::string trouble, TimePoint now) {
    stop_for_now(std::move(trouble), now);
}

void RelayHealth::failed_to_deliver(std::string trouble, TimePoint now) {
    if (++failed_deliveries_ >= failed_deliveries_that_stop) stop_for_now(std::move(trouble), now);
}

void RelayHealth::answered() {
    *this = {};
}

void RelayHealth::stop_for_now(std::string trouble, TimePoint now) {
    trouble_ = std::move(trouble);
    next_try_ = now + back_off(++stops_, std::chrono::seconds(1), std::chrono::seconds(30));
}

}  // namespace mailweir

#include "delayq/delivery/relay_pools.hpp"

#include <algorithm>

#include "delayq/delivery/relay_pool.hpp"

namespace mailweir {

RelayPools::RelayPools(EventLoop& loop, Queue& queue, Dispatcher& dispatcher, std::function<void()> on_change)
    : context_(std::make_unique<RelayContext>(RelayContext{loop, queue, dispatcher, std::move(on_change)})) {
    configure();
}

RelayPools::~RelayPools() = default;

void RelayPools::configure() {
    std::vector<Route> routes;
    for (const Relay& relay : context_->queue.settings().relays) {
        const auto same =
            std::ranges::find_if(routes_, [&](const Route& route) { return route.pool->relay() == relay; });
        routes.push_back(
            {relay.name, same != routes_.end() ? same->pool : std::make_shared<RelayPool>(*context_, relay)});
        routes.back().pool->set_relay(relay);  // its ca_file may hold other certificates now
    }
    routes.push_back({"", routes.front().pool});
    routes_ = std::move(routes);
}

bool RelayPools::dispatch(TimePoint now) {
    constexpr int max_steps = 100;
    bool more = false;
    for (const Route& route : routes_) {
        int steps = 0;
        while (steps < max_steps && route.pool->advance(route.name, now)) ++steps;
        more = more || steps == max_steps;
    }
    // Two routes share the default relay's pool, and neither may always come first.
    std::ranges::reverse(routes_);
    return more;
}

std::optional<TimePoint> RelayPools::next_wake(TimePoint now) {
    std::optional<TimePoint> wake;
    for (const Route& route : routes_)
        for (const TimePoint time : {context_->queue.schedule().wait_queue().next_opening(route.name).value_or(now),
                                     route.pool->health().next_try()})
            if (time > now) keep_earliest(wake, time);
    return wake;
}

void RelayPools::close_connections_idle_since(TimePoint time) {
    for (const Route& route : routes_) route.pool->close_idle_since(time);
}

void RelayPools::try_relays_now() {
    for (const Route& route : routes_) route.pool->try_now();
}

std::optional<RelayOutage> RelayPools::outage_of(const std::string& relay) const {
    const auto route = std::ranges::find(routes_, relay, &Route::name);
    return route == routes_.end() ? std::nullopt : route->pool->health().outage();
}

void RelayPools::check_relays(TimePoint tried_before, TimePoint now) {
    for (const Route& route : routes_) route.pool->check(tried_before, now);
}

std::vector<RelayStatus> RelayPools::relay_statuses() const {
    std::vector<RelayStatus> statuses;
    for (const Relay& relay : context_->queue.settings().relays)
        statuses.push_back(std::ranges::find(routes_, relay.name, &Route::name)->pool->status());
    return statuses;
}

}  // namespace mailweir

#include "delayq/delivery/relay_pools.hpp"

#include <algorithm>

#include "delayq/delivery/relay_pool.hpp"

namespace mailweir {

RelayPools::RelayPools(Services services)
    : context_(std::make_unique<RelayContext>(RelayContext{std::move(services)})) {
    if (const unsigned threads = context_->queue.traits().store_threads; threads > 0)
        context_->transfer_threads = std::make_unique<boost::asio::thread_pool>(threads);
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

void RelayPools::start_deliveries(TimePoint now) {
    auto round = context_->dispatcher.collect(now);
    if (!round) return;
    // After a restart, a reload or a bulk command many gates are open, and most mail is only put back, so larger
    // batches pay. But a batch must not take long, as it would by way of a slow Redis.
    const auto took =
        std::max<std::chrono::nanoseconds>(std::chrono::steady_clock::now() - round_began_, time_for_a_batch / 4);
    extra_checks_ = std::min<std::size_t>(static_cast<std::size_t>(round->put_back * time_for_a_batch / took), 1000);
    for (std::shared_ptr<const Delivery>& delivery : round->started)
        std::ranges::find(routes_, delivery->relay, &Route::name)->pool->start(std::move(delivery));
    for (const Route& route : routes_) {
        route.pool->end_promises();
        if (round->routes_needing_connection.contains(route.name)) route.pool->grow(now);
    }
}

bool RelayPools::dispatch(TimePoint now) {
    Dispatcher& dispatcher = context_->dispatcher;
    if (dispatcher.is_asking()) return false;
    round_began_ = std::chrono::steady_clock::now();
    bool more = false;
    for (const Route& route : routes_) route.pool->end_promises();
    for (const auto& [route, pool] : routes_) {
        const std::size_t ready = pool->ready(now);
        const std::size_t checks =
            pool->may_grow(now) ? 1 + extra_checks_ : std::min<std::size_t>(ready, 1) * extra_checks_;
        const Dispatcher::Taken taken = dispatcher.take_turns(route, {ready, checks}, now);
        pool->promise(taken.ready);
        more = more || taken.more;
    }
    // Two routes share the default relay's pool, and neither may always come first.
    std::ranges::reverse(routes_);
    dispatcher.ask();
    return more || dispatcher.has_answers();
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

RelayOutages RelayPools::outages() const {
    RelayOutages outages;
    for (const Route& route : routes_)
        if (auto outage = route.pool->health().outage()) outages.emplace(route.name, std::move(*outage));
    return outages;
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

#include "delayq/delivery/relay_pools.hpp"

#include <algorithm>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "delayq/delivery/outgoing.hpp"
#include "delayq/delivery/relay_connection.hpp"
#include "limiter/decision/charge_log.hpp"

namespace mailweir {
namespace {

void count_delivery(DeliveryCounts& counts, const Delivery& delivery, const TransactionResult& result) {
    if (result.end == TransactionResult::End::untried || result.end == TransactionResult::End::damaged) return;
    const auto any = [&](TransactionResult::Fate fate) {
        return std::ranges::count(result.recipients, fate, &TransactionResult::OfRecipient::fate) > 0;
    };
    if (any(TransactionResult::Fate::delivered)) ++(delivery.standing.returning ? counts.returned : counts.released);
    if (any(TransactionResult::Fate::deferred)) ++counts.deferred;
    if (any(TransactionResult::Fate::refused)) ++counts.refused;
}

}  // namespace

// Its coroutines keep it alive, so a reload lets those under way finish.
class RelayPools::Pool : public std::enable_shared_from_this<Pool> {
public:
    Pool(RelayPools& courier, Relay of)
        : relay(std::move(of)), pools_(courier), history_(courier.histories_[relay.name]) {}

    // Gives one message of the route its turn, and returns whether another may follow.
    bool advance(const std::string& route, TimePoint now) {
        using Kind = Dispatcher::Step::Kind;
        const bool is_full = delivering_ >= (now < crowded_until_ ? 1 : relay.connections);
        if (delivering_ >= relay.connections || (idle_.empty() && (connecting_ || is_full))) return false;
        const bool stopped = now < health.next_try();
        Dispatcher::Step step = pools_.dispatcher_.step(route, !stopped && !idle_.empty(), now);
        if (step.kind == Kind::needs_connection && !stopped) {
            start_connecting();
        } else if (step.kind == Kind::started) {
            ++delivering_;
            RelayConnection connection = take_idle(twins_for(relay, *step.delivery));
            spawn(deliver(shared_from_this(), std::move(connection), std::move(step.delivery)));
        }
        return step.kind == Kind::started || step.kind == Kind::moved_on;
    }

    void try_now() {
        health.try_now();
        crowded_until_ = last_tried_ = {};
    }

    void close_idle_since(TimePoint time) {
        while (!idle_.empty() && idle_.front().since <= time) close_longest_idle();
    }

    void check(TimePoint tried_before, TimePoint now) {
        const bool in_use = connecting_ || delivering_ > 0 || !idle_.empty();
        if (in_use || last_tried_ >= tried_before || now < health.next_try()) return;
        // With the mail that it failed gone, no delivery may ever come to show that it works.
        if (!pools_.queue_.schedule().totals().contains(MailState::retrying)) health.forget_failed_deliveries();
        start_connecting();
    }

    [[nodiscard]] RelayStatus status() const {
        return {.name = relay.name,
                .address = relay.address.text(),
                .availability = history_.availability,
                .connecting = connecting_,
                .busy_connections = delivering_,
                .idle_connections = static_cast<unsigned>(idle_.size()),
                .max_connections = relay.connections,
                .deliveries = history_.deliveries};
    }

    Relay relay;
    RelayHealth health;

private:
    struct Idle {
        RelayConnection connection;
        TimePoint since;
    };

    void close_longest_idle() {
        idle_.front().connection.client().quit();
        idle_.erase(idle_.begin());
    }

    // Any idle connection shows that the relay is up. If none leads to the right twin, a new one is yet to be opened.
    RelayConnection take_idle(std::vector<std::string> twins) {
        const auto found = std::find_if(idle_.rbegin(), idle_.rend(),
                                        [&](const Idle& idle) { return idle.connection.twins() == twins; });
        if (found == idle_.rend()) {
            if (delivering_ + idle_.size() > relay.connections) close_longest_idle();
            return RelayConnection(std::move(twins));
        }
        RelayConnection connection = std::move(found->connection);
        idle_.erase(std::next(found).base());
        return connection;
    }

    // The task may run to its end before this returns.
    void spawn(Task<void> task) {
        boost::asio::co_spawn(pools_.loop_.context(), std::move(task),
                              [&courier = pools_](const std::exception_ptr& error) {
                                  courier.on_change_();
                                  if (error) std::rethrow_exception(error);
                              });
    }

    void start_connecting() {
        connecting_ = true;
        spawn(connect(shared_from_this()));
    }

    Task<void> connect(std::shared_ptr<Pool> /*keep_alive*/) {
        RelayConnection connection;
        try {
            co_await connection.open(relay);
            idle_.push_back({std::move(connection), pools_.queue_.now()});
            watch_health([&] { health.connected(); });
        } catch (const std::exception& error) {
            // A relay that is taking mail on other connections only wants fewer of them.
            if (delivering_ > 0 || !idle_.empty())
                crowded_until_ = pools_.queue_.now() + std::chrono::seconds(5);
            else
                watch_health([&] { health.failed_to_connect(error.what(), pools_.queue_.now()); });
        }
        connecting_ = false;
    }

    Task<void> deliver(std::shared_ptr<Pool> /*keep_alive*/, RelayConnection connection,
                       std::shared_ptr<const Delivery> delivery) {
        using End = TransactionResult::End;
        TransactionResult result;
        log_charges(delivery->entry.envelope.queue_id, delivery->receipts);
        if (!connection.is_open()) co_await open_twin(connection, *delivery, result);
        std::optional<Outgoing> outgoing;
        if (connection.is_open()) outgoing = co_await prepare(*delivery, !connection.twin().empty(), result);
        if (outgoing) {
            connection.client().log_to(pools_.queue_.log().about(delivery->entry.envelope.queue_id));
            const std::function<bool()> is_wanted = [&] { return pools_.dispatcher_.is_wanted(*delivery); };
            result = co_await connection.client().deliver(std::move(*outgoing), is_wanted);
            result.twin = connection.twin();
        }
        if (outgoing || !connection.is_open())
            watch_health([&] {
                if (result.end == End::answered) health.answered();
                if (result.end == End::relay_failed || result.end == End::unanswered)
                    health.failed_to_deliver(result.trouble, pools_.queue_.now());
            });
        --delivering_;
        count_delivery(history_.deliveries, *delivery, result);
        if (connection.is_reusable())
            idle_.push_back({std::move(connection), pools_.queue_.now()});
        else if (connection.is_open() && result.end == End::answered)
            connection.client().quit();
        pools_.dispatcher_.finish(delivery, std::move(result), pools_.queue_.now());
    }

    // If the connection is not open afterwards, the result says why.
    Task<void> open_twin(RelayConnection& connection, const Delivery& delivery, TransactionResult& result) const {
        try {
            co_await connection.open(relay);
        } catch (const std::exception& error) {
            result = {.end = TransactionResult::End::relay_failed, .trouble = error.what()};
            result.recipients.assign(delivery.recipients.size(), {.reason = {"4.4.1", result.trouble}});
        }
        // Only the default relay is expected to have twins.
        if (connection.is_open() && connection.twin().empty() && !connection.twins().empty() &&
            relay.name == pools_.queue_.settings().relays.front().name)
            pools_.queue_.log().warning(
                "no_twin", {{"twin", connection.twins().back()},
                            {"reason", "mail returns by the plain listener; run: mailweir setup postfix --apply"}});
    }

    static Task<Fetched> fetch(MessageStore& depot, const Entry& entry) { co_return depot.fetch(entry); }

    // Nothing if the message cannot be read; the result then says why.
    Task<std::optional<Outgoing>> prepare(const Delivery& delivery, bool to_twin, TransactionResult& result) const {
        try {
            MessageStore& depot = pools_.queue_.messages();
            Fetched fetched;
            if (depot.is_remote())
                fetched = co_await boost::asio::co_spawn(pools_.fetchers(), fetch(depot, delivery.entry),
                                                         boost::asio::use_awaitable);
            else
                fetched = depot.fetch(delivery.entry);
            pools_.dispatcher_.learn(delivery, fetched.decision);
            if (fetched.file.empty()) throw DamagedFile("it is gone");
            Outgoing outgoing = outgoing_for(delivery, fetched.file, to_twin);
            if (fetched.is_copy) std::filesystem::remove(fetched.file);
            co_return outgoing;
        } catch (const SharedQueueDown&) {
            result.end = TransactionResult::End::untried;
        } catch (const DamagedFile& damage) {
            result = {.end = TransactionResult::End::damaged, .trouble = damage.what()};
        } catch (const std::exception& error) {
            result.trouble = error.what();
        }
        result.recipients.assign(delivery.recipients.size(), {.reason = {"4.3.0", result.trouble}});
        co_return std::nullopt;
    }

    void watch_health(const std::function<void()>& change) {
        change();
        last_tried_ = pools_.queue_.now();
        if (!history_.availability) history_.availability = Availability{.since = last_tried_};
        const std::string before = history_.availability->trouble;
        history_.availability->note(health.trouble(), last_tried_);
        if (health.trouble() == before) return;
        if (health.trouble().empty())
            pools_.queue_.log().info("relay_up", {{"relay", relay.name}});
        else
            pools_.queue_.log().warning("relay_down", {{"relay", relay.name}, {"reason", health.trouble()}});
    }

    RelayPools& pools_;
    History& history_;
    std::vector<Idle> idle_;  // the longest idle first
    unsigned delivering_ = 0;
    bool connecting_ = false;
    TimePoint crowded_until_;
    TimePoint last_tried_;
};

RelayPools::RelayPools(EventLoop& loop, Queue& queue, Dispatcher& dispatcher, std::function<void()> on_change)
    : loop_(loop), queue_(queue), dispatcher_(dispatcher), on_change_(std::move(on_change)) {
    configure();
}

RelayPools::~RelayPools() = default;

boost::asio::any_io_executor RelayPools::fetchers() {
    if (!fetchers_) fetchers_ = std::make_unique<boost::asio::thread_pool>(4);
    return fetchers_->get_executor();
}

void RelayPools::configure() {
    std::vector<Route> routes;
    for (const Relay& relay : queue_.settings().relays) {
        const auto same = std::ranges::find_if(routes_, [&](const Route& route) { return route.pool->relay == relay; });
        routes.push_back({relay.name, same != routes_.end() ? same->pool : std::make_shared<Pool>(*this, relay)});
        routes.back().pool->relay = relay;  // its ca_file may hold other certificates now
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
        for (const TimePoint time :
             {queue_.schedule().wait_queue().next_opening(route.name).value_or(now), route.pool->health.next_try()})
            if (time > now) keep_earliest(wake, time);
    return wake;
}

void RelayPools::close_connections_idle_since(TimePoint time) {
    for (const Route& route : routes_) route.pool->close_idle_since(time);
}

void RelayPools::try_relays_now() {
    for (const Route& route : routes_) route.pool->try_now();
}

RelayHealth RelayPools::health_of(const std::string& relay) const {
    const auto route = std::ranges::find(routes_, relay, &Route::name);
    return route == routes_.end() ? RelayHealth() : route->pool->health;
}

void RelayPools::check_relays(TimePoint tried_before, TimePoint now) {
    for (const Route& route : routes_) route.pool->check(tried_before, now);
}

std::vector<RelayStatus> RelayPools::relay_statuses() const {
    std::vector<RelayStatus> statuses;
    for (const Relay& relay : queue_.settings().relays)
        statuses.push_back(std::ranges::find(routes_, relay.name, &Route::name)->pool->status());
    return statuses;
}

}  // namespace mailweir

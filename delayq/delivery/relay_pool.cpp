#include "delayq/delivery/relay_pool.hpp"

#include <algorithm>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "delayq/delivery/outgoing.hpp"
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

Task<Fetched> fetch_from(MessageStore& messages, const Entry& entry) {
    co_return messages.fetch(entry);
}

}  // namespace

RelayPool::RelayPool(RelayContext& context, Relay relay)
    : context_(context), relay_(std::move(relay)), history_(context.histories[relay_.name]) {
    history_.health.start_afresh();
}

RelayStatus RelayPool::status() const {
    return {.name = relay_.name,
            .address = relay_.address.text(),
            .availability = health().availability(),
            .connecting = connecting_,
            .busy_connections = delivering_,
            .idle_connections = static_cast<unsigned>(idle_.size()),
            .max_connections = relay_.connections,
            .deliveries = history_.deliveries};
}

bool RelayPool::advance(const std::string& route, TimePoint now) {
    using Kind = Dispatcher::Step::Kind;
    const bool is_full = delivering_ >= (now < crowded_until_ ? 1 : relay_.connections);
    if (delivering_ >= relay_.connections || (idle_.empty() && (connecting_ || is_full))) return false;
    const bool stopped = now < health().next_try();
    Dispatcher::Step step = context_.dispatcher.step(route, !stopped && !idle_.empty(), now);
    if (step.kind == Kind::needs_connection && !stopped) {
        start_connecting();
    } else if (step.kind == Kind::started) {
        ++delivering_;
        RelayConnection connection = take_idle(twins_for(relay_, *step.delivery));
        spawn(deliver(shared_from_this(), std::move(connection), std::move(step.delivery)));
    }
    return step.kind == Kind::started || step.kind == Kind::moved_on;
}

void RelayPool::try_now() {
    history_.health.try_now();
    crowded_until_ = last_tried_ = {};
}

void RelayPool::check(TimePoint tried_before, TimePoint now) {
    const bool in_use = connecting_ || delivering_ > 0 || !idle_.empty();
    if (in_use || last_tried_ >= tried_before || now < health().next_try()) return;
    // If the mail that it failed is gone, no delivery may ever come to show that it works.
    if (!queue_.schedule().totals().contains(MailState::retrying)) history_.health.forget_failed_deliveries();
    start_connecting();
}

void RelayPool::close_idle_since(TimePoint time) {
    while (!idle_.empty() && idle_.front().since <= time) close_longest_idle();
}

void RelayPool::close_longest_idle() {
    idle_.front().connection.client().quit();
    idle_.erase(idle_.begin());
}

// Any idle connection shows that the relay is up. If none leads to the right twin, the one returned is not open yet.
RelayConnection RelayPool::take_idle(std::vector<std::string> twins) {
    const auto found =
        std::find_if(idle_.rbegin(), idle_.rend(), [&](const Idle& idle) { return idle.connection.twins() == twins; });
    if (found == idle_.rend()) {
        if (delivering_ + idle_.size() > relay_.connections) close_longest_idle();
        return RelayConnection(std::move(twins));
    }
    RelayConnection connection = std::move(found->connection);
    idle_.erase(std::next(found).base());
    return connection;
}

// The task may run to its end before this returns.
void RelayPool::spawn(Task<void> task) {
    boost::asio::co_spawn(context_.loop.context(), std::move(task),
                          [&context = context_](const std::exception_ptr& error) {
                              context.on_change();
                              if (error) std::rethrow_exception(error);
                          });
}

void RelayPool::start_connecting() {
    connecting_ = true;
    spawn(connect(shared_from_this()));
}

Task<void> RelayPool::connect(std::shared_ptr<RelayPool> /*keep_alive*/) {
    RelayConnection connection;
    try {
        co_await connection.open(relay_);
        idle_.push_back({std::move(connection), queue_.now()});
        update_health(&RelayHealth::connected);
    } catch (const std::exception& error) {
        // A relay that is taking mail on other connections only wants fewer of them.
        if (delivering_ > 0 || !idle_.empty())
            crowded_until_ = queue_.now() + std::chrono::seconds(5);
        else
            update_health([&](RelayHealth& health, TimePoint now) { health.failed_to_connect(error.what(), now); });
    }
    connecting_ = false;
}

Task<void> RelayPool::deliver(std::shared_ptr<RelayPool> /*keep_alive*/, RelayConnection connection,
                              std::shared_ptr<const Delivery> delivery) {
    TransactionResult result;
    log_charges(delivery->entry.envelope.queue_id, delivery->receipts);
    if (!connection.is_open()) co_await open_twin(connection, *delivery, result);
    std::optional<Outgoing> outgoing;
    if (connection.is_open()) outgoing = co_await prepare(*delivery, !connection.twin().empty(), result);
    if (outgoing) {
        connection.client().log_to(queue_.log().about(delivery->entry.envelope.queue_id));
        const std::function<bool()> is_wanted = [&] { return context_.dispatcher.is_wanted(*delivery); };
        result = co_await connection.client().deliver(std::move(*outgoing), is_wanted);
        result.twin = connection.twin();
    }
    if (outgoing || !connection.is_open())
        update_health([&](RelayHealth& health, TimePoint now) {
            if (result.end == TransactionResult::End::answered) health.answered(now);
            if (result.end == TransactionResult::End::relay_failed || result.end == TransactionResult::End::unanswered)
                health.failed_to_deliver(result.trouble, now);
        });
    --delivering_;
    count_delivery(history_.deliveries, *delivery, result);
    if (connection.is_reusable())
        idle_.push_back({std::move(connection), queue_.now()});
    else if (connection.is_open() && result.end == TransactionResult::End::answered)
        connection.client().quit();
    context_.dispatcher.finish(delivery, std::move(result), queue_.now());
}

// If the connection is not open afterwards, the result says why.
Task<void> RelayPool::open_twin(RelayConnection& connection, const Delivery& delivery,
                                TransactionResult& result) const {
    try {
        co_await connection.open(relay_);
    } catch (const std::exception& error) {
        result = {.end = TransactionResult::End::relay_failed, .trouble = error.what()};
        result.recipients.assign(delivery.recipients.size(), {.reason = {"4.4.1", result.trouble}});
    }
    // Only the default relay is expected to have twins.
    if (connection.is_open() && connection.twin().empty() && !connection.twins().empty() &&
        relay_.name == queue_.settings().relays.front().name)
        queue_.log().warning("no_twin",
                             {{"twin", connection.twins().back()},
                              {"reason", "mail returns by the plain listener; run: mailweir setup postfix --apply"}});
}

Task<Fetched> RelayPool::fetch(const Entry& entry) const {
    const unsigned threads = queue_.traits().fetch_threads;
    if (threads == 0) return fetch_from(queue_.messages(), entry);
    if (!context_.fetch_threads) context_.fetch_threads = std::make_unique<boost::asio::thread_pool>(threads);
    const boost::asio::any_io_executor executor = context_.fetch_threads->get_executor();
    return boost::asio::co_spawn(executor, fetch_from(queue_.messages(), entry), boost::asio::use_awaitable);
}

// Returns nothing if the message cannot be read; the result then says why.
Task<std::optional<Outgoing>> RelayPool::prepare(const Delivery& delivery, bool to_twin,
                                                 TransactionResult& result) const {
    try {
        const Fetched fetched = co_await fetch(delivery.entry);
        context_.dispatcher.adopt_decision(delivery, fetched.decision);
        if (fetched.file.empty()) throw DamagedFile("it is gone");
        Outgoing outgoing = outgoing_for(delivery, fetched.file, to_twin);
        if (fetched.is_copy) std::filesystem::remove(fetched.file);
        co_return outgoing;
    } catch (const QueueUnavailable&) {
        result.end = TransactionResult::End::untried;
    } catch (const DamagedFile& damage) {
        result = {.end = TransactionResult::End::damaged, .trouble = damage.what()};
    } catch (const std::exception& error) {
        result.trouble = error.what();
    }
    result.recipients.assign(delivery.recipients.size(), {.reason = {"4.3.0", result.trouble}});
    co_return std::nullopt;
}

// A new reason for an outage is logged too, since it often tells what to mend next.
void RelayPool::update_health(const std::function<void(RelayHealth&, TimePoint)>& change) {
    const auto trouble = [this] { return health().outage().value_or(RelayOutage()).trouble; };
    const std::string before = trouble();
    last_tried_ = queue_.now();
    change(history_.health, last_tried_);
    const std::string after = trouble();
    if (after == before) return;
    if (after.empty())
        queue_.log().info("relay_up", {{"relay", relay_.name}});
    else
        queue_.log().warning("relay_down", {{"relay", relay_.name}, {"reason", after}});
}

}  // namespace mailweir

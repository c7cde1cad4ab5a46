#include "milter/service/counter_backend.hpp"

#include "common/base/losses.hpp"
#include "common/net/host_name.hpp"

namespace mailweir {

CounterBackend::CounterBackend(const StateDir& state, const StoreSettings& settings, const Rules& rules)
    : memory_([this] { return steady_.now(); }, settings.max_keys, settings.redis.has_value()),
      kept_(state.directives()),
      generation_(state.redis_generation()),
      journal_(state.counters(), memory_, log_),
      correspondents_(settings.redis ? state.redis_correspondents() : state.correspondents(), memory_, log_,
                      MemoryStore::Part::correspondents) {
    if (settings.redis) {
        redis_.emplace(client_.emplace(*settings.redis), settings.prefix,
                       settings.shares_queue ? "shared" : kernel_host_name() + state.root().native());
        shared_.emplace(*redis_, memory_, settings.on_failure, generation_.saved());
        exchange_.emplace(*client_, settings.prefix, *directives());
        follow_rules(rules);
        probe();
        follow_clock();
        prober_.every(std::chrono::milliseconds(500), [this] { probe(); });
        prober_.start();
    }
    saver_.every(std::chrono::seconds(2), [this] {
        constexpr int shards_at_a_time = 8;
        for (int i = 0; i < shards_at_a_time; ++i) memory_.forget_idle(next_shard_++ % MemoryStore::shard_count);
        if (const std::size_t evicted = memory_.take_evictions(); evicted > 0) {
            log_.warning("keys_evicted", {{"keys", evicted}, {"reason", "[store] max_keys is reached"}});
            note_loss("keys are being evicted", "[store] max_keys is reached");
        }
        save();
    });
    saver_.every(std::chrono::seconds(1), [this] { directives()->end_lapsed(steady_.now()); });
    saver_.start();
}

CounterBackend::~CounterBackend() {
    prober_.stop();
    saver_.stop();
    save();
}

void CounterBackend::follow_rules(const Rules& rules) {
    const bool needs_past = std::ranges::any_of(
        rules.list, [](const Rule& rule) { return rule.ramp || rule.earn || rule.asks_who_bounced(); });
    if (shared_) shared_->copy().set_needed(rules.learns() || needs_past);
}

void CounterBackend::exchange_now() {
    if (shared_) prober_.run_and_wait([this] { probe(); });
}

void CounterBackend::probe() {
    constexpr std::string_view not_shared = "freezes and overrides are not shared with the other nodes";
    shared_->probe();
    if (!shared_->redis_answers()) return;
    try {
        exchange_->run(now());
        end_loss(not_shared);
    } catch (const std::exception& error) {
        if (begin_loss(not_shared, error.what())) log_.warning("directives_not_shared", {{"reason", error.what()}});
    }
    follow_resets();
}

// `forget` gives a reset, on whichever node it is run. This node's copy must then lose those correspondents too.
void CounterBackend::follow_resets() {
    const auto [changed, edition] = directives()->changes_since(directives_seen_);
    directives_seen_ = edition;
    for (const Directive& directive : changed) {
        if (directive.kind != Directive::Kind::reset || directive.changed <= last_reset_) continue;
        last_reset_ = directive.changed;
        shared_->copy().update_soon();
    }
}

// When the store's clock is set, all that lasts for a time moves with it, and so still lasts as long.
void CounterBackend::follow_clock() {
    Duration step = steady_.step();
    if (redis_) {
        if (!shared_->redis_answers()) return;
        step = redis_->now() - steady_.now();
        // Redis's time is known only roughly. And a difference at the start is no step: the saved times are Redis's.
        if (!std::exchange(knows_redis_time_, true) || std::chrono::abs(step) < std::chrono::minutes(1))
            return steady_.follow(step);
    }
    if (step == Duration()) return;
    memory_.shift(step, [&] { steady_.follow(step); });
    log_.warning("clock_set", {{step > Duration() ? "forward" : "back", format_duration(std::chrono::abs(step))}});
    directives()->shift(step);
}

void CounterBackend::save() noexcept {
    constexpr std::string_view not_saved = "the counters, correspondents or freezes are not saved";
    try {
        follow_clock();
        kept_.save();
        if (shared_) generation_.save(shared_->copy().generation());
        journal_.save();
        correspondents_.save();
        if (end_loss(not_saved)) log_.info("counters_saved");
    } catch (const std::exception& error) {
        if (begin_loss(not_saved, error.what())) log_.error("counters_not_saved", {{"reason", error.what()}});
    }
}

}  // namespace mailweir

#include "milter/counters.hpp"

namespace mailweir {

Counters::Counters(const Path& file, Log log) : log_(std::move(log)), journal_(file, store_, log_), loop_(log_) {
    loop_.every(std::chrono::seconds(2), [this] {
        constexpr int shards_at_a_time = 8;
        for (int i = 0; i < shards_at_a_time; ++i) store_.forget_idle(next_shard_++ % MemoryStore::shard_count);
        save();
    });
    loop_.start();
}

Counters::~Counters() {
    loop_.stop();
    save();
}

void Counters::save() noexcept {
    try {
        journal_.save();
        if (std::exchange(saving_fails_, false)) log_.info("counters_saved");
    } catch (const std::exception& error) {
        if (!std::exchange(saving_fails_, true)) log_.error("counters_not_saved", {{"reason", error.what()}});
    }
}

}  // namespace mailweir

// The in-memory store with its upkeep: saved every two seconds and at the end, and rid of idle keys.
#pragma once

#include "common/event_loop.hpp"
#include "limiter/counter_journal.hpp"

namespace mailweir {

class Counters {
public:
    Counters(const Path& file, Log log);
    Counters(const Counters&) = delete;
    Counters& operator=(const Counters&) = delete;
    ~Counters();

    CounterStore& store() { return store_; }

private:
    void save() noexcept;

    Log log_;
    MemoryStore store_{system_now};
    CounterJournal journal_;
    std::size_t next_shard_ = 0;
    bool saving_fails_ = false;
    EventLoop loop_;  // its own, so that a slow disk delays no answer
};

}  // namespace mailweir

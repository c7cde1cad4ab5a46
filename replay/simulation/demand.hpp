// Demand measures what keys would send under each rule if no limit stopped them. It has a store of its own, which is
// charged for all mail and learns from all of it.
#pragma once

#include "limiter/decision/plan.hpp"
#include "limiter/store/memory_store.hpp"

namespace mailweir::replay {

class Demand {
public:
    // What a key has sent in the period up to a message, that one included.
    struct Use {
        const Rule* rule = nullptr;
        std::string key;
        Amounts amounts;
        LimitSet others;  // its different values, up to the highest limit, and its outcomes
        bool overridden = false;

        [[nodiscard]] std::uint64_t amount_of(const LimitId& id) const {
            return id.is_on_mail() ? amounts[id.metric()] : others.find(id).value_or(0);
        }
    };
    struct Measure {
        std::vector<Use> uses;  // those of a rule are next to each other
        std::vector<const Rule*> always;
        std::size_t strangers = 0;
    };

    // The rules must outlive it.
    Demand(const Rules& rules, std::size_t max_keys) : rules_(rules), store_([this] { return now_; }, max_keys) {}

    // In the order of time.
    Measure add(const Message& message, TimePoint arrived, const Troubles& troubles = {});

private:
    void add_outcomes(const Message& message, const Troubles& troubles, std::vector<Use>& uses);

    const Rules& rules_;
    TimePoint now_;
    MemoryStore store_;
    std::uint64_t added_ = 0;
};

// Call this for each message, with their number so far. It keeps the store to the keys that are active.
void forget_some_idle_counters(MemoryStore& store, std::uint64_t messages);

}  // namespace mailweir::replay

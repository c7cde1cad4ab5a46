// The rules in force and their store, shared by the milter's threads, and the answers to the sidecar's requests.
#pragma once

#include <memory>
#include <mutex>

#include "common/control/server.hpp"
#include "limiter/rules/rule.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

class Limiter {
public:
    Limiter(Rules rules, CounterStore& store);

    // A message keeps the rules that it began with.
    [[nodiscard]] std::shared_ptr<const Rules> rules() const;
    [[nodiscard]] CounterStore& store() const { return store_; }

    // The directives stay. Returns a warning for each rule whose counters no longer mean the same.
    std::vector<std::string> replace_rules(Rules rules);

    [[nodiscard]] ControlHandlers handlers();

private:
    CounterStore& store_;
    mutable std::mutex mutex_;
    std::shared_ptr<const Rules> rules_;
    std::string edition_;
};

}  // namespace mailweir

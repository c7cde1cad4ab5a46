// A milter sees a recipient before its aliases, so mail that an alias forwards meets no rule on its real provider. That
// provider counts it all the same. So once the MTA's log shows it, it is charged, and other mail leaves it room.
#pragma once

#include "limiter/rules/rule.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

struct Forward {
    std::string recipient;  // normalised
    std::string provider;
    TimePoint at;
    bool is_further_copy = false;  // the same message has just gone to this domain for another recipient
};

// Whether the rule paces mail by where it goes alone. An outsider can cause forwards, so no other kind of rule is
// charged for them: they may delay other mail, and never have it refused.
bool counts_forwards(const Rule& rule);

// It may throw StoreUnavailable.
void charge_forward(const Rules& rules, const Forward& forward, CounterStore& store);

}  // namespace mailweir

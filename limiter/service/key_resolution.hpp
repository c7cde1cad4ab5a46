// These functions work out which keys an operator means, given the rules and directives in force. What the operator has
// typed may be any KeyPattern, and may leave out its kind. They throw Failure, EX_USAGE, if it can mean nothing or
// several things.
#pragma once

#include <string>
#include <vector>

#include "common/base/failure.hpp"
#include "limiter/model/scope.hpp"
#include "limiter/rules/rule.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

const Rule& counting_rule(const Rules& rules, const std::string& name);

// Returns the counters of the key under the named rule, or under all.
std::vector<CounterId> counters_of(const Rules& rules, const std::string& rule, const std::string& key);

// Whether the pattern may match more counters than counters_of() its key, so that they must all be looked at.
bool is_broad(const KeyPattern& pattern, const Rules& rules, const std::string& rule);

// Returns every reading that is worth showing. An address will do for a rule on its domain.
std::vector<KeyPattern> patterns_for_usage(const std::string& typed, const Rules& rules, CounterStore& store);

// Returns the pattern that a directive's key means.
KeyPattern pattern_for(const Directive& typed, const Rules& rules, CounterStore& store);

// The same for a thaw or an unset that ends nothing. It throws if a wider freeze covers the key.
KeyPattern pattern_to_end(const Directive& typed, const Rules& rules, CounterStore& store, const Scope& scope);

// Returns every reading for those who may have correspondents: logins, senders and their domains.
std::vector<KeyPattern> patterns_of_owners(const std::string& typed, const Rules& rules);

// Returns the directives in force that a thaw, or the end of an override, is for: the one that has this very pattern,
// or if there has been none lately, all that lie within it. It does not need their rule to exist any more.
std::vector<Directive> directives_ended_by(const Directive& typed, const Rules& rules);

// Runs work that needs the store, and tells the operator if that is down.
template <class Work>
auto needing_store(CounterStore& store, Work work) {
    try {
        return work();
    } catch (const StoreUnavailable&) {
        throw Failure(EX_TEMPFAIL, "the store is down: " + store.doubt());
    }
}

// Returns the one key of the sending side that the text means. A frozen key is preferred.
KeyPattern key_to_approve(const std::string& typed, const Rules& rules, CounterStore& store, const Scope& scope);

}  // namespace mailweir

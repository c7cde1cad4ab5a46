// Nothing that cannot be undone may rest on a doubtful fact. This is the one place that says which rules are in doubt.
// Such a rule may delay mail, by a hold or a tempfail. It may not reject or discard mail, nor freeze a key, and the
// mail that it meets does not count towards a later freeze.
#pragma once

#include "limiter/rules/rule.hpp"

namespace mailweir {

// The facts that could not be established for a decision.
struct Doubts {
    bool store = false;      // see CounterStore::doubt()
    bool providers = false;  // the DNS has failed for a recipient's domain
};

// Whether the rule's verdict on the key depends on one of those facts, or on a source that has no copy or no usable
// row.
bool is_in_doubt(const Rule& rule, const std::string& key, Doubts doubts);

}  // namespace mailweir

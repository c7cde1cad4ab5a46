// A LimiterFixture has rules and counters, for tests of what becomes of new mail.
#pragma once

#include <boost/describe/enum_to_string.hpp>

#include "limiter/decision/decide.hpp"
#include "tests/unit/support/stores.hpp"

namespace mailweir::test {

struct LimiterFixture : InMemory {
    void configure(std::string_view toml) { rules = config_of(toml).rules; }

    Verdict verdict_on(const Message& message) { return decide(rules, message, store, now); }

    // "pass", the refusal's code, or "held" and the number of recipients that are.
    std::string send(const Message& message) {
        const Verdict verdict = verdict_on(message);
        if (verdict.refusal) return std::to_string(verdict.refusal->code);
        return verdict.held.empty() ? "pass" : fmt::format("held:{}", verdict.all_held().size());
    }

    std::string send_each(const std::vector<Message>& messages) {
        Texts results;
        for (const Message& message : messages) results.push_back(send(message));
        return spaced(results);
    }

    // How many of that many copies pass.
    int passing(int copies, const Message& message) {
        int passed = 0;
        for (int i = 0; i < copies; ++i) passed += send(message) == "pass" ? 1 : 0;
        return passed;
    }

    Amounts used(const std::string& rule_name, const std::string& key) {
        return store.read({{{rule_name, key}, rules.find(rule_name)->window_at(store.now())}})
            .counters[0]
            .window.used();
    }

    Rules rules;
};

}  // namespace mailweir::test

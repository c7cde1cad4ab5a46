// explain() answers `mailweir explain`: it tells what would become of a message now, and which rules apply to it. It
// charges nothing.
#pragma once

#include <string>
#include <vector>

#include "limiter/decision/usage.hpp"
#include "limiter/decision/verdict.hpp"

namespace mailweir {

struct RuleFinding {
    std::string rule;
    std::string why_not;  // empty if it applies
    std::vector<Usage> usage;
};
BOOST_DESCRIBE_STRUCT(RuleFinding, (), (rule, why_not, usage))

// The recipient is accepted if it has neither a reply nor holds.
struct RecipientFinding {
    std::string recipient;
    std::string reply;
    std::vector<Hold> holds;
};
BOOST_DESCRIBE_STRUCT(RecipientFinding, (), (recipient, reply, holds))

struct Explanation {
    std::vector<RuleFinding> rules;
    std::vector<RecipientFinding> recipients;
    std::vector<DryRun> dry_runs;
};
BOOST_DESCRIBE_STRUCT(Explanation, (), (rules, recipients, dry_runs))

Explanation explain(const Rules& rules, const Message& message, CounterStore& store, TimePoint now);

}  // namespace mailweir

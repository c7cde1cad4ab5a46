// The counter of a dry-run rule has only the mail that the rule would have let pass. So the mail that it would have
// stopped has a counter of its own, which `usage` shows. A third one keeps the log to one line for a key and period.
#pragma once

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// Call this once for a message that has been charged. It sets `is_news`, and asks the store only if a dry run would
// have stopped any of the message. Returns the counters whose keys `freeze_backlog` would freeze now: whatever has
// left meanwhile, a key's backlog would be at least its excess of one period.
std::vector<CounterId> tally_dry_runs(const Rules& rules, const Message& message, Verdict& verdict,
                                      CounterStore& store);

// would=, rule= and key=, for a log line and for the history.
LogFields dry_run_fields(const DryRun& dry_run);

}  // namespace mailweir

#include "limiter/decision/dry_run.hpp"

#include <boost/describe/enum_to_string.hpp>

#include "limiter/decision/freeze.hpp"

namespace mailweir {

std::vector<CounterId> tally_dry_runs(const Rules& rules, const Message& message, Verdict& verdict,
                                      CounterStore& store) {
    StoreRequest request{.size = message.size};
    std::vector<DryRun*> counted;
    for (DryRun& dry_run : verdict.dry_runs) {
        if (dry_run.counter.key.empty()) continue;
        const WindowShape window = rules.find(dry_run.counter.rule)->window_at(store.now());
        const auto recipients = static_cast<std::uint32_t>(dry_run.recipients.size());
        request.claims.push_back({dry_run.counter.of_dry_run(), window, no_limits, Claim::Role::meter, recipients});
        request.claims.push_back({dry_run.counter.of_dry_run_log(), window, no_limits, Claim::Role::meter, 1});
        request.claims.back().limits.count = 1;
        counted.push_back(&dry_run);
    }
    std::vector<CounterId> would_freeze;
    if (counted.empty()) return would_freeze;

    const StoreOutcome outcome = store.apply(request);
    for (std::size_t i = 0; i < counted.size(); ++i) {
        const StoreOutcome::OfClaim& excess = outcome.claims[2 * i];
        counted[i]->is_news = !outcome.claims[2 * i + 1].shortfall;
        if (!outcome.in_doubt && would_freeze_by(excess.cost, excess.used, rules, counted[i]->counter, store))
            would_freeze.push_back(counted[i]->counter);
    }
    return would_freeze;
}

LogFields dry_run_fields(const DryRun& dry_run) {
    return {{"would", boost::describe::enum_to_string(dry_run.action, "")},
            {"rule", dry_run.counter.rule},
            {"key", key_as_typed(dry_run.counter.key)}};
}

}  // namespace mailweir

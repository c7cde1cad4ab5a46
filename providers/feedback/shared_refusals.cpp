#include "providers/feedback/shared_refusals.hpp"

namespace mailweir {

void SharedRefusals::excuse(std::vector<Outcome>& outcomes, const AddressOptions& options, TimePoint now) {
    constexpr std::size_t several = 3;
    constexpr Duration at_once = std::chrono::minutes(10);
    constexpr std::size_t max_refusals = 1000;
    constexpr std::size_t max_corrections = 100;
    std::vector<Outcome> corrections;
    for (Outcome& outcome : outcomes) {
        if (outcome.refusal.empty() || outcome.kind <= OutcomeKind::delivered) continue;
        if (seen_.size() >= max_refusals && !seen_.contains(outcome.refusal))
            seen_.erase(std::ranges::min_element(seen_, {}, [](const auto& one) { return one.second.until; }));
        Seen& seen = seen_[outcome.refusal];
        if (seen.until < now) seen = {now + at_once};
        if (seen.owners.size() < several) seen.owners.insert(owner_of(outcome.message, options));
        if (seen.owners.size() == several) {
            outcome.kind = OutcomeKind::none;
            std::ranges::move(std::exchange(seen.corrections, {}), std::back_inserter(corrections));
        } else if (seen.corrections.size() < max_corrections) {
            seen.corrections.push_back({.message = outcome.message, .corrects = {{outcome.kind, outcome.at}}});
        }
    }
    std::ranges::move(corrections, std::back_inserter(outcomes));
}

}  // namespace mailweir

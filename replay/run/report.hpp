// What a replay found, as text or as JSON.
#pragma once

#include "limiter/rules/rule.hpp"
#include "replay/logs/arrivals.hpp"
#include "replay/logs/merged_logs.hpp"
#include "replay/simulation/tally.hpp"

namespace mailweir::replay {

struct Report {
    struct OfRule {
        const Rule* rule = nullptr;
        std::string_view not_judged;  // why
        const RuleTally* tally = nullptr;

        // The first that the rule limits.
        [[nodiscard]] Metric main_metric() const {
            const auto* limited =
                std::ranges::find_if(all_metrics, [&](Metric metric) { return rule->limits[metric] != unlimited; });
            return limited == all_metrics.end() ? Metric::count : *limited;
        }
    };
    LineCounts lines;
    ArrivalCounts mail;
    bool queue_overflowed = false;
    std::vector<OfRule> rules;
};

// The columns of a spread.
inline constexpr std::array<std::pair<const char*, unsigned>, 4> percentiles{
    {{"p50", 50}, {"p90", 90}, {"p99", 99}, {"max", 100}}};

// With that many keys for each rule.
void print_text_report(const Report& report, std::size_t top);
// Likewise, and with all other keys whose mail was stopped.
void print_json_report(const Report& report, std::size_t top);

}  // namespace mailweir::replay

// What a replay found: how much of the logs was understood, and what each rule would have done to the mail in them.
// A report is a plain value, which refers to neither the config nor the simulation that it came from.
#pragma once

#include "limiter/decision/coverage.hpp"
#include "limiter/rules/rule.hpp"
#include "maillog/arrivals.hpp"
#include "maillog/line_counts.hpp"
#include "replay/simulation/tally.hpp"

namespace mailweir::replay {

// The percentiles of the keys' peaks that a report gives, each with its name in JSON.
inline constexpr std::array<std::pair<const char*, unsigned>, 4> percentiles{
    {{"p50", 50}, {"p90", 90}, {"p99", 99}, {"max", 100}}};

// One value for each of `percentiles`, in that order.
using PeakPercentiles = std::array<std::uint64_t, percentiles.size()>;

// Something that keys have a peak in.
struct Column {
    std::string name;  // as in KeyTally::peaks()
    std::uint64_t limit = unlimited;
    bool is_in_bytes = false;
};

inline std::vector<Column> columns_of(const Rule& rule) {
    std::vector<Column> columns;
    columns.reserve(all_metrics.size() + rule.distinct.size());
    for (const Metric metric : all_metrics)
        columns.push_back({LimitId::of(metric).name(), rule.limits[metric], LimitId::of(metric).is_in_bytes()});
    for (const auto& [id, amount] : rule.limits.others())
        if (id.descriptor().counted != OutcomeKind::complaint) columns.push_back({id.name(), amount});
    return columns;
}

struct KeyReport {
    std::string name;
    KeyTally tally;
};

struct RuleReport {
    Rule rule;
    std::string not_judged;      // Why logs cannot tell what the rule would do. Empty if they can.
    std::string caveat;          // Why the milter may count otherwise. Usually empty.
    std::uint64_t messages = 0;  // How many messages the rule applied to.
    Effects effects;
    std::uint64_t key_count = 0;
    std::uint64_t affected_key_count = 0;     // How many keys had mail stopped.
    bool key_counts_are_approximate = false;  // There were too many keys to keep, so some may be counted twice.
    // The most that keys sent in one period, among those without an override. Empty if there is no such key.
    std::map<std::string, PeakPercentiles> peaks;
    // The top keys that were asked for, and then every other key that had mail stopped. Those with the most mail
    // stopped come first, and then those with the highest peaks.
    std::vector<KeyReport> keys;
};

struct Report {
    maillog::LineCounts lines;
    maillog::ArrivalCounts mail;
    std::vector<std::string> usual_recipients;  // They are in most messages, so they may be the MTA's copies.
    bool queue_overflowed = false;              // More mail waited at once than a replay can keep.
    Outcomes totals;
    std::vector<RuleReport> rules;
    Coverage coverage;
    std::uint64_t identities_not_judged = 0;  // They need a header or a port, which logs do not show.
};

}  // namespace mailweir::replay

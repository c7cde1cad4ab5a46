#include "replay/run/replay.hpp"

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "config/config.hpp"
#include "replay/logs/postfix_log.hpp"
#include "replay/logs/sendmail_log.hpp"
#include "replay/simulation/simulation.hpp"

namespace mailweir::replay {
namespace {

Report simulate(MergedLogs& logs, Simulation& simulation, const std::function<void(const Progress&)>& on_progress) {
    constexpr std::uint64_t lines_between_updates = 100'000;
    std::uint64_t next_update = 0;
    Arrivals arrivals([&](const Message& message, TimePoint arrived) { simulation.receive(message, arrived); });
    SendmailLog sendmail(arrivals);
    while (const LogLine* line = logs.next()) {
        if (const std::uint64_t lines = logs.counts().all; lines >= next_update) {
            on_progress({lines, logs.share_read(), line->time});
            next_update = lines + lines_between_updates;
        }
        arrivals.pass_on_old(line->time);
        if (!(line->is_of_postfix() ? read_postfix_line(*line, arrivals) : sendmail.read(*line)))
            logs.note_not_understood();
    }
    arrivals.pass_on_all();
    simulation.finish();
    return {logs.counts(), arrivals.counts(), simulation.queue_has_overflowed()};
}

// A report on no mail would read as if the limits were safe.
void require_mail(const Report& report) {
    if (report.mail.messages > 0) return;
    const LineCounts& lines = report.lines;
    throw Failure(EX_DATAERR,
                  fmt::format("the logs show no mail that Postfix or Sendmail accepted, in {} ({} of other programs, "
                              "{} not understood); all of the MTA's lines are needed",
                              counted(lines.all, "line"), lines.unrelated, lines.not_understood.count));
}

// Keys are ranked by their peaks in the first metric that the rule limits.
Metric ranking_metric(const Rule& rule) {
    const auto* limited =
        std::ranges::find_if(all_metrics, [&](Metric metric) { return rule.limits[metric] != unlimited; });
    return limited == all_metrics.end() ? Metric::count : *limited;
}

RuleReport report_on(const Rule& rule, const RuleTally& tally, std::size_t top) {
    RuleReport report{.rule = rule,
                      .not_judged = std::string(why_not_judged(rule)),
                      .messages = tally.messages,
                      .effects = tally.effects,
                      .key_count = tally.key_count(),
                      .affected_key_count = tally.affected_key_count(),
                      .key_counts_are_approximate = tally.has_dropped_keys()};
    for (const Metric metric : all_metrics) {
        const Distribution spread = tally.spread(metric);
        if (spread.size() == 0) continue;
        std::ranges::transform(percentiles, report.peaks[metric].begin(),
                               [&](const auto& named) { return spread.percentile(named.second); });
    }
    for (const auto* key : tally.ranked(ranking_metric(rule)))
        if (report.keys.size() < top || key->second.effects.first) report.keys.push_back({key->first, key->second});
    return report;
}

}  // namespace

Report replay_logs(const Path& config_file, const Options& options,
                   const std::function<void(const Progress&)>& on_progress) {
    const Config config = read_config(config_file);
    MergedLogs logs(options.logs);
    Simulation simulation(config);
    Report report = simulate(logs, simulation, on_progress);
    require_mail(report);
    for (const Rule& rule : config.rules.list)
        report.rules.push_back(report_on(rule, simulation.tally_of(rule), options.top));
    return report;
}

}  // namespace mailweir::replay

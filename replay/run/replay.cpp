#include "replay/run/replay.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "config/config.hpp"
#include "limiter/decision/earning.hpp"
#include "limiter/model/key_pattern.hpp"
#include "replay/simulation/simulation.hpp"
#include "sources/sources.hpp"

namespace mailweir::replay {
namespace {

// Keys are ranked by their peaks in the first metric that the rule limits.
Metric ranking_metric(const Rule& rule) {
    const auto* limited =
        std::ranges::find_if(all_metrics, [&](Metric metric) { return rule.limits[metric] != unlimited; });
    return limited == all_metrics.end() ? Metric::count : *limited;
}

std::string caveat_on(const Rule& rule, const maillog::ArrivalCounts& mail) {
    const auto is_of_sender = [](const KeyField& field) {
        return field.kind == KeyField::Kind::sender || field.kind == KeyField::Kind::sender_domain;
    };
    const bool reads_sender =
        std::ranges::any_of(rule.fields(), is_of_sender) || rule.when.sender || rule.exempt.sender;
    if (rule.back_off)
        return "a log does not show how receivers would have answered to another pace, so no key backs off";
    if (rule.outcomes_counted().contains(OutcomeKind::complaint))
        return "complaints come as mail, which a log does not show, so no key has any";
    if (rule.counts_failures())
        return "bounces count as soon as their mail leaves, and the milter learns of them later";
    if (rule.earn && mail.first)
        return fmt::format("It has earn and is new, so it stops little or nothing until {}",
                           rfc3339(end_of_first_weeks(*rule.earn, {}, *mail.first).value_or(*mail.first)));
    if (!reads_sender || mail.senders_as_queued == 0) return "";
    return "Postfix logs senders after canonical maps and masquerading, and the milter sees them before";
}

OutboundRecipients outbound_of(maillog::LoggedMail& mail, const Rules& rules) {
    rules.locate(mail.message);
    std::vector<Destination> destinations(mail.message.recipients.size());
    for (const std::uint32_t recipient : mail.to_mailbox) destinations.at(recipient) = Destination::own_mailbox;
    return outbound_recipients(rules, mail.message, destinations, mail.arrived);
}

RuleReport report_on(const Rule& rule, const RuleTally& tally, std::size_t top) {
    RuleReport report{.rule = rule,
                      .not_judged = std::string(why_not_judged(rule)),
                      .messages = tally.messages,
                      .effects = tally.effects,
                      .key_count = tally.key_count(),
                      .affected_key_count = tally.affected_key_count(),
                      .key_counts_are_approximate = tally.has_dropped_keys()};
    for (const auto& [name, spread] : tally.spreads())
        for (std::size_t i = 0; i < percentiles.size(); ++i)
            report.peaks[name].at(i) = spread.percentile(percentiles.at(i).second);
    for (const auto* key : tally.ranked(ranking_metric(rule)))
        if (report.keys.size() < top || key->second.effects.first)
            report.keys.push_back({key_as_typed(key->first), key->second});
    return report;
}

}  // namespace

Report replay_logs(const Path& config_file, const Options& options, const OnProgress& on_progress) {
    Config config = read_config(config_file);
    read_sources_once(config.sources, config.rules);
    std::unique_ptr<Simulation> simulation;
    CoverageTally coverage;
    const auto take = [&](maillog::LoggedMail& mail) {
        coverage.add(mail.message, outbound_of(mail, config.rules));
        simulation->receive(std::move(mail.message), mail.arrived, mail.troubles);
    };
    const auto begin = [&] {
        simulation = std::make_unique<Simulation>(config);
        coverage = {};
    };
    Report report = read_logs(options, config, {take, begin}, on_progress);
    report.coverage = Coverage::of(std::array{&std::as_const(coverage)}, report.mail.first.value_or(TimePoint()));
    report.identities_not_judged = static_cast<std::uint64_t>(
        std::ranges::count_if(config.rules.identities, std::not_fn(&Identity::shows_in_logs)));
    simulation->finish();
    report.queue_overflowed = simulation->queue_has_overflowed();
    report.totals = simulation->totals();
    for (const Rule& rule : config.rules.list) {
        report.rules.push_back(report_on(rule, simulation->tally_of(rule), options.top));
        report.rules.back().caveat = caveat_on(rule, report.mail);
    }
    return report;
}

}  // namespace mailweir::replay

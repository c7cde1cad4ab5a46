#include "replay/suggest/suggest.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "config/config.hpp"
#include "replay/simulation/simulation.hpp"
#include "replay/suggest/advice.hpp"
#include "replay/suggest/packaged_config.hpp"

namespace mailweir::replay {
namespace {

// A site where nobody logs in, such as a web host, has only its senders to go by.
Rules rules_to_fit(const AddressOptions& addresses, bool has_logins) {
    Rules rules = config_from_text(packaged_config).rules;
    rules.addresses = addresses;
    if (has_logins) return rules;
    for (Rule& rule : rules.list) {
        rule.name.replace(0, rule.name.find('-'), "sender");
        rule.per = {{KeyField::Kind::sender}};
    }
    return rules;
}

std::string addresses_in_toml(const AddressOptions& own) {
    if (own == AddressOptions()) return "";
    return fmt::format(
        "\n[addresses]\ntag_separators = {}\nlogin_domain = {}\nipv6_prefix = {}\nipv4_network = {}\nipv6_network = "
        "{}\n",
        in_quotes(own.tag_separators), in_quotes(own.login_domain), own.ipv6_prefix, own.ipv4_network,
        own.ipv6_network);
}

std::string overrides_in_toml(const std::vector<Outlier>& outliers) {
    constexpr std::size_t max_doubtful = 10;
    std::string bulk_senders;
    std::string doubtful;
    std::size_t doubtful_keys = 0;
    for (const auto& [key, peak, limits, is_bulk_sender] : outliers) {
        // A sender may have chosen a key that TOML cannot hold.
        const std::string typed = key_as_typed(key);
        if (printable(typed) != typed || (!is_bulk_sender && ++doubtful_keys > max_doubtful)) continue;
        (is_bulk_sender ? bulk_senders : doubtful) +=
            fmt::format("{}{} = {{ count = {}, recipients = {} }}  # its peak: {} and {}\n", is_bulk_sender ? "" : "#",
                        in_quotes(typed), limits.count, limits.recipients, peak.count, peak.recipients);
    }
    if (!bulk_senders.empty())
        bulk_senders.insert(0, "# These look like bulk senders. A thief of one could send as much.\n");
    if (!doubtful.empty())
        doubtful.insert(
            0, "# These wrote mostly to strangers, as a thief would. Take the # away only if you know better.\n");
    return bulk_senders.empty() && doubtful.empty() ? "" : "\n[rule.override]\n" + bulk_senders + doubtful;
}

std::string rule_in_toml(const Rule& rule, const RuleAdvice& advice, std::uint64_t max_held) {
    const std::string kind = rule.per.front().name();
    const std::string period = rule.period.text();
    const bool is_for_strangers = rule.whom() != everybody;
    std::string text = fmt::format("\n# In any {}, 99% of the ordinary {}s sent at most {} to {}.\n", period, kind,
                                   counted(advice.usual_peak.count, "message"),
                                   counted(advice.usual_peak.recipients, is_for_strangers ? "stranger" : "recipient"));
    text += fmt::format("[[rule]]\nname = {}\nper = {}\n{}period = {}\n", in_quotes(rule.name), in_quotes(kind),
                        is_for_strangers ? "when = { known = false }\n" : "", in_quotes(period));
    text += fmt::format("count = {}\nrecipients = {}\naction = \"quarantine\"\n", advice.limits.count,
                        advice.limits.recipients);
    // A freeze comes no sooner for a lower limit, and later for a higher one.
    const auto scaled = [&](std::uint64_t threshold) {
        return std::min(std::max(threshold, threshold * advice.limits.count / rule.limits[Metric::count]), max_held);
    };
    if (rule.freeze_after > 0) text += fmt::format("freeze_after = {}\n", scaled(rule.freeze_after));
    if (rule.freeze_backlog) text += fmt::format("freeze_backlog = {}\n", scaled(rule.freeze_backlog->count));
    return text + "dry_run = true\n" + overrides_in_toml(advice.outliers);
}

Outcomes outcome_of(const Config& config, const Recording& mail) {
    Simulation simulation(config);
    mail.play([&](const Message& message, TimePoint arrived) { simulation.receive(message, arrived); });
    simulation.finish();
    return simulation.totals();
}

ThiefOutcome try_thief(const Config& config, std::uint64_t per_day, std::uint64_t days) {
    constexpr Duration day = std::chrono::days(1);
    Simulation simulation(config);
    Message message{.sender = "thief@mailweir.invalid", .user = "thief@mailweir.invalid", .size = 1};
    for (std::int64_t sent = 0; std::cmp_less(sent, per_day * days) && simulation.totals().frozen_keys == 0; ++sent) {
        message.recipients = {fmt::format("{}@mailweir.invalid", sent)};
        simulation.receive(message, TimePoint(day + sent * day / static_cast<std::int64_t>(per_day)));
    }
    simulation.finish();
    return {per_day, days, simulation.totals().recipients_let_out, simulation.totals().frozen_keys > 0};
}

std::string heading_of(const Suggestion& suggestion, const Report& logs, bool has_logins) {
    const Outcomes& totals = suggestion.totals;
    std::string text =
        fmt::format("# Suggested by mailweir replay for {}, from {} to {}.\n", counted(suggestion.messages, "message"),
                    rfc3339(logs.mail.first.value_or(TimePoint())), rfc3339(logs.mail.last.value_or(TimePoint())));
    if (const std::uint64_t skipped = logs.lines.not_understood.count; skipped > 0)
        text +=
            fmt::format("# It did not understand {}; without --suggest, it tells more.\n", counted(skipped, "line"));
    text += fmt::format("#\n# With nobody known at first, {} of them ({}) would have waited, and {} been frozen.\n",
                        totals.stopped, share_in_words(totals.stopped, suggestion.messages),
                        counted(totals.frozen_keys, "key"));
    for (const ThiefOutcome& thief : suggestion.thieves)
        text += fmt::format("# A thief at {} messages a day for {} days would get {} out, and {}be frozen.\n",
                            thief.per_day, thief.days, thief.let_out, thief.is_frozen ? "" : "not ");
    if (!has_logins)
        text +=
            "#\n# Nobody logged in, so the rules are for senders, which can be forged. On an MX, limit them with "
            "when.\n";
    return text +
           "#\n# Put this in place of your rules, reload, and run mailweir learn on the same logs. The rules only log\n"
           "# until you delete their dry_run lines.\n";
}

}  // namespace

Suggestion suggest_config(const Path& config_file, const Options& options, const OnProgress& on_progress) {
    const Config site = read_config(config_file);
    const AddressOptions& addresses = site.rules.addresses;
    Recording mail;
    bool has_logins = false;
    const auto record = [&](const Message& message, TimePoint arrived, const RecipientSet&, const RecipientSet&) {
        mail.add(message, arrived);
        has_logins = has_logins || !message.user.empty();
    };
    const Report logs = read_logs(options, site, {record, [&] { mail = Recording(); }}, on_progress);

    const Rules rules = rules_to_fit(addresses, has_logins);
    const std::vector<RuleAdvice> advice = advise(rules, mail);
    std::string toml = addresses_in_toml(addresses);
    for (std::size_t i = 0; i < advice.size(); ++i)
        toml += rule_in_toml(rules.list[i], advice[i], SpoolLimits().max_held);

    const Config config = config_from_text(toml);
    Suggestion suggestion{.messages = logs.mail.messages, .totals = outcome_of(config, mail)};
    suggestion.thieves = {try_thief(config, 10'000, 3), try_thief(config, 100, 10)};
    suggestion.config = heading_of(suggestion, logs, has_logins) + toml;
    return suggestion;
}

}  // namespace mailweir::replay

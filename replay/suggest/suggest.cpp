#include "replay/suggest/suggest.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "config/config.hpp"
#include "replay/simulation/simulation.hpp"
#include "replay/suggest/suggested_rules.hpp"

namespace mailweir::replay {
namespace {

Outcomes outcome_of(const Config& config, const Recording& mail, const OnProgress& on_progress) {
    Simulation simulation(config);
    mail.play("Trying", on_progress,
              [&](const Message& message, TimePoint arrived) { simulation.receive(message, arrived); });
    simulation.finish();
    return simulation.totals();
}

ThiefOutcome try_thief(const Config& config, std::uint64_t per_day, std::uint64_t days) {
    constexpr Duration day = std::chrono::days(1);
    Simulation simulation(config);
    Message message{.sender = "thief@mailweir.invalid", .user = "thief@mailweir.invalid", .size = 1};
    for (std::int64_t sent = 0; std::cmp_less(sent, per_day * days) && simulation.totals().frozen_keys == 0; ++sent) {
        message.recipients = {fmt::format("{}@victims.invalid", sent)};
        simulation.receive(message, TimePoint(day + sent * day / static_cast<std::int64_t>(per_day)));
    }
    simulation.finish();
    return {per_day, days, simulation.totals().recipients_let_out, simulation.totals().frozen_keys > 0};
}

std::string heading_of(const Suggestion& suggestion, const Report& logs, bool has_logins, Duration learning) {
    const Outcomes& totals = suggestion.totals;
    std::string text =
        fmt::format("# Suggested by mailweir replay for {}, from {} to {}.\n", counted(suggestion.messages, "message"),
                    rfc3339(logs.mail.first.value_or(TimePoint())), rfc3339(logs.mail.last.value_or(TimePoint())));
    if (const std::uint64_t skipped = logs.lines.not_understood.count; skipped > 0)
        text +=
            fmt::format("# It did not understand {}; without --suggest, it tells more.\n", counted(skipped, "line"));
    text +=
        fmt::format("#\n# With the first {} to learn from, {} of them ({}) would have waited, and {} been frozen.\n",
                    format_duration(learning), totals.stopped, share_in_words(totals.stopped, suggestion.messages),
                    counted(totals.frozen_keys, "key"));
    for (const ThiefOutcome& thief : suggestion.thieves)
        text += fmt::format(
            "# A quiet account's thief at {} messages a day for {} days would get {} out, and {}be frozen.\n",
            thief.per_day, thief.days, thief.let_out, thief.is_frozen ? "" : "not ");
    if (!has_logins)
        text +=
            "#\n# Nobody logged in, so the rules are for senders, which can be forged. On an MX, limit them with "
            "when.\n";
    return text +
           "#\n# Put this in place of your rules, reload, and run mailweir learn on the same logs. The rules only "
           "report\n"
           "# until you delete their dry_run lines.\n";
}

}  // namespace

Suggestion suggest_config(const Path& config_file, const Options& options, const OnProgress& on_progress) {
    const Config site = read_config(config_file);
    const AddressOptions& addresses = site.rules.addresses;
    Recording mail;
    bool has_logins = false;
    const auto record = [&](const maillog::LoggedMail& logged) {
        mail.add(logged.message, logged.arrived);
        has_logins = has_logins || !logged.message.user.empty();
    };
    const Report logs = read_logs(options, site, {record, [&] { mail = Recording(); }}, on_progress);

    const std::string packaged = rules_to_fit(has_logins);
    Rules rules = config_from_text(packaged).rules;
    rules.addresses = addresses;
    const std::string toml =
        addresses_in_toml(addresses) + with_advice(packaged, rules, advise(rules, mail, on_progress));

    // Keys have the cap in a rule's first weeks, so some of the logs must come after those.
    const Duration learning =
        std::min<Duration>(std::chrono::floor<std::chrono::days>(mail.span() / 2), usual_first_weeks);
    Config config = config_from_text(toml);
    config.rules.set_first_weeks(learning);
    Suggestion suggestion{.messages = logs.mail.messages, .totals = outcome_of(config, mail, on_progress)};
    config.rules.set_first_weeks(Duration());
    suggestion.thieves = {try_thief(config, 10'000, 3), try_thief(config, 100, 10)};
    suggestion.config = heading_of(suggestion, logs, has_logins, learning) + toml;
    return suggestion;
}

}  // namespace mailweir::replay

#include "mta/doctor/coverage_doctor.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "common/control/call.hpp"
#include "limiter/decision/forwards.hpp"

namespace mailweir {
namespace {

std::string rule_to_add(std::string_view name, std::string_view per, std::string_view when) {
    return fmt::format(R"(    [[rule]]
    name = "{}"
    per = "{}"
    when = {{ {} }}
    period = "1h"
    recipients = 500
    action = "quarantine"
    dry_run = true)",
                       name, per, when);
}

// A client's address and a port need no escaping in TOML.
std::string mend_for(const MailSource& source, const Rules& rules) {
    if (source.has_login)
        return "add a rule for all logins, and run: mailweir reload\n" +
               rule_to_add("all-logins", "user", "authenticated = true");
    std::string when = source.local ? "local = true" : fmt::format(R"(client = ["{}"])", source.client);
    if (!source.local && !source.listener.empty()) when += fmt::format(R"(, listener = ["{}"])", source.listener);
    std::string name = source.local ? "local" : fmt::format("{}-{}", source.client, source.listener);
    std::ranges::replace(name, ':', '_');
    const std::string rule = rule_to_add("from-" + name, "sender", when + ", authenticated = false");
    if (std::ranges::none_of(rules.list, &Rule::needs_login)) return "add this rule, and run: mailweir reload\n" + rule;
    return fmt::format(R"(if that is a webmail or Dovecot's Sieve, make its mail the logins':
    [[identity]]
    when = {{ {} }}
    login_from = "sender"
For scripts, set a limit instead. Then run: mailweir reload
{})",
                       when, rule);
}

void examine_uncovered(const Coverage& coverage, const Rules& rules, Findings& findings) {
    findings.check("coverage", "In the last day, " + coverage.text());
    if (!coverage.has_large_gap()) return;
    for (const UncoveredSource& source : coverage.sources)
        if (&source == &coverage.sources.front() || source.recipients * 10 >= coverage.uncovered)
            findings.warning(fmt::format("In the last day, {}: {}", coverage.text(), source.text()),
                             mend_for(source.source, rules));
}

void examine_forwards(const std::vector<ProviderOutcomes>& providers, const Rules& rules, Findings& findings) {
    std::uint64_t forwarded = 0;
    for (const ProviderOutcomes& provider : providers) forwarded += provider.counts.forwarded;
    if (forwarded == 0) return findings.check("forwards", "The log shows no mail that an alias has forwarded");
    const ProviderOutcomes& most =
        *std::ranges::max_element(providers, {}, [](const ProviderOutcomes& one) { return one.counts.forwarded; });
    const std::string detail = fmt::format(
        "Aliases have forwarded mail for {}, which no rule can pace. Most went to {}: {} of its {} since {}",
        counted(forwarded, "recipient"), most.provider, most.counts.forwarded, most.counts.sent + most.counts.bounced,
        rfc3339(most.since));
    findings.check("forwards", detail);
    if (std::ranges::any_of(rules.list, counts_forwards))
        findings.warning(detail, "forward with Sieve's redirect in place of an alias, and that mail is paced");
}

}  // namespace

void examine_coverage(const Config& config, Findings& findings) {
    try {
        ControlClient milter("milter", config.state.milter_control(), std::chrono::seconds(10));
        examine_uncovered(call(milter, AskMilterStatus()).coverage, config.rules, findings);
        if (const auto providers = call(milter, AskProviders())) examine_forwards(*providers, config.rules, findings);
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): a milter that is down has been reported
    }
}

}  // namespace mailweir

#include "replay/suggest/suggested_rules.hpp"

#include <algorithm>

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "replay/suggest/packaged_config.hpp"
#include "spool/shares.hpp"

namespace mailweir::replay {
namespace {

// Returns the text of each rule, with the comments before it. Blank lines stand between tables, and nowhere else.
std::vector<std::string> rules_in(std::string_view toml) {
    std::vector<std::string> tables;
    boost::iter_split(tables, toml, boost::first_finder("\n\n"));
    std::erase_if(tables, [](const std::string& table) { return !boost::contains(table, "[[rule]]"); });
    return tables;
}

// "count = 30, recipients = 80"
std::string limits_in_toml(const LimitSet& limits) {
    std::vector<std::string> items;
    for (const auto& [id, amount] : limits.finite()) items.push_back(fmt::format("{} = {}", id.name(), amount));
    return fmt::to_string(fmt::join(items, ", "));
}

std::string amounts_in_words(const LimitSet& amounts) {
    std::vector<std::string> items;
    for (const auto& [id, amount] : amounts.finite()) items.push_back(id.in_words(amount));
    return fmt::to_string(fmt::join(items, " and "));
}

std::string outliers_in_toml(const Rule& rule, const RuleAdvice& advice) {
    constexpr std::size_t max_named = 10;
    std::string overrides;
    std::vector<std::string> earners;
    std::vector<std::string> doubtful;
    for (const Outlier& outlier : advice.outliers) {
        // A sender may have chosen a key that TOML cannot hold.
        const std::string typed = key_as_typed(outlier.key);
        if (printable(typed) != typed) continue;
        const std::string peak = amounts_in_words(outlier.peak);
        std::vector<std::string>& named = outlier.is_bulk_sender ? earners : doubtful;
        if (outlier.is_bulk_sender && outlier.is_past_cap(rule, advice.limits))
            overrides +=
                fmt::format("{} = {{ {} }}  # its peak: {}\n", in_quotes(typed), limits_in_toml(outlier.limits), peak);
        else if (named.size() < max_named)
            named.push_back(fmt::format("#   {}: {}\n", typed, peak));
    }
    std::string text;
    if (!earners.empty())
        text += fmt::format("# These look like bulk senders, and will earn their limits:\n{}", fmt::join(earners, ""));
    if (!doubtful.empty())
        text += fmt::format(
            "# These wrote mostly to strangers. If one was stolen, take back what learn lets it earn, with\n"
            "# mailweir thaw KEY --reset --since DURATION:\n{}",
            fmt::join(doubtful, ""));
    if (overrides.empty()) return text;
    return text + "[rule.override]  # bulk senders that need more than can be earned\n" + overrides;
}

// A freeze comes no sooner for a lower limit, and later for a higher one.
LimitSet fitted_backlog(const Rule& rule, const LimitSet& limits) {
    const Limit own = rule.limits.finite().front();
    LimitSet backlog;
    for (const auto& [id, amount] : LimitSet(rule.freeze_backlog.value_or(no_limits)).finite()) {
        const std::uint64_t scaled = std::max(amount, amount * limits.find(own.id).value_or(0) / own.amount);
        backlog.set(id, std::min(scaled, id.kind == LimitKind::count ? SpoolLimits().max_held : UINT32_MAX));
    }
    return backlog;
}

std::string fitted_line(const std::string& line, const Rule& rule, const LimitSet& limits) {
    const std::string key = line.substr(0, line.find(" = "));
    if (key == "freeze_backlog") return fmt::format("{} = {{ {} }}", key, limits_in_toml(fitted_backlog(rule, limits)));
    for (const auto& [id, amount] : limits.finite())
        if (key == id.descriptor().name) return fmt::format("{} = {}", id.name(), amount);
    return line;
}

}  // namespace

std::string rules_to_fit(bool has_logins) {
    std::string toml;
    for (std::string& rule : rules_in(packaged_config)) {
        if (!has_logins && !boost::contains(rule, R"(per = "user")")) continue;
        if (!has_logins) {
            boost::replace_all(rule, R"(, "user"])", "]");
            boost::replace_all(rule, R"(= "user)", R"(= "sender)");
        }
        toml += rule + "\n\n";
    }
    return toml;
}

std::string with_advice(const std::string& toml, const Rules& rules, const std::vector<RuleAdvice>& advice) {
    const std::vector<std::string> tables = rules_in(toml);
    std::string text;
    for (std::size_t i = 0; i < tables.size(); ++i) {
        const Rule& rule = rules.list.at(i);
        std::vector<std::string> lines;
        text += fmt::format("\n# In any {}, 99% of the ordinary {}s had at most {} under this rule.\n",
                            rule.period.text(), rule.per.front().name(), amounts_in_words(advice.at(i).usual_peak));
        for (const std::string& line : boost::split(lines, tables[i], boost::is_any_of("\n")))
            if (const std::string bare = boost::trim_copy(line.substr(0, line.find('#'))); !bare.empty())
                text += fitted_line(bare, rule, advice.at(i).limits) + '\n';
        text += outliers_in_toml(rule, advice.at(i));
    }
    return text;
}

std::string addresses_in_toml(const AddressOptions& addresses) {
    if (addresses == AddressOptions()) return "";
    std::vector<std::string> domains;
    for (const std::string& domain : addresses.own_domains) domains.push_back(in_quotes(domain));
    return fmt::format(
        "\n[addresses]\ntag_separators = {}\nlogin_domain = {}\n{}ipv6_prefix = {}\nipv4_network = {}\n"
        "ipv6_network = {}\n",
        in_quotes(addresses.tag_separators), in_quotes(addresses.login_domain),
        domains.empty() ? "" : fmt::format("own_domains = [{}]\n", fmt::join(domains, ", ")), addresses.ipv6_prefix,
        addresses.ipv4_network, addresses.ipv6_network);
}

}  // namespace mailweir::replay

#include "cli/text/replay_text.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"

namespace mailweir::replay {
namespace {

using Row = std::vector<std::string>;

struct FateWords {
    const char* heading;
    const char* phrase;
};
constexpr std::array<FateWords, all_fates.size()> fate_words{{{"REFUSED", "refused"},
                                                              {"HELD", "held"},
                                                              {"FROZEN", "frozen"},
                                                              {"EXPIRED", "expired in the queue"},
                                                              {"QUEUE FULL", "refused by a full queue"},
                                                              {"DISCARDED", "discarded"}}};

const FateWords& words_for(Fate fate) {
    return fate_words.at(static_cast<std::size_t>(fate));
}

// The last column is text of any length, and the others are figures.
void print_table(const std::vector<Row>& rows) {
    std::vector<std::size_t> widths(rows.front().size() - 1);
    for (const Row& row : rows)
        for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
    fmt::print("\n");
    for (const Row& row : rows) {
        for (std::size_t i = 0; i < widths.size(); ++i) fmt::print("  {:>{}}", row[i], widths[i]);
        fmt::print("  {}\n", printable(row.back()));
    }
}

std::string amount_in_words(const Column& column, std::uint64_t amount) {
    if (amount == unlimited) return "-";
    return column.is_in_bytes ? format_size(amount) : std::to_string(amount);
}

void print_count(std::string_view what, std::uint64_t count, std::string_view first = "") {
    if (count > 0) fmt::print("  {}: {}{}\n", what, count, first.empty() ? "" : ", first at " + printable(first));
}

void print_logs(const Report& report) {
    const auto& [lines, mail, usual_recipients, queue_overflowed, totals, rules, coverage, identities_not_judged] =
        report;
    fmt::print("{} to {}, in {}", counted(mail.messages, "message"), counted(mail.recipients, "recipient"),
               counted(lines.all, "line"));
    if (mail.first && mail.last) fmt::print(", from {} to {}", rfc3339(*mail.first), rfc3339(*mail.last));
    fmt::print("\n");
    print_count("Lines not understood", lines.not_understood.count, lines.not_understood.first());
    print_count("Lines out of order, which may raise peaks", lines.out_of_order.count, lines.out_of_order.first());
    print_count("Lines of other programs", lines.unrelated);
    print_count("Lines that another of the files has too", lines.repeated);
    print_count("Messages not counted again after a hold, a requeue, a filter or another instance", mail.repeats);
    print_count("Messages left out, as the logs lack their beginning", mail.without_origin.count,
                mail.without_origin.first);
    print_count("Messages left out, as the logs lack their outcome", mail.without_outcome.count,
                mail.without_outcome.first);
    print_count("Recipients not named, and so outside rules for each recipient", mail.unnamed_recipients);
    print_count("Recipients that Postfix added, which the milter would not count", mail.added_recipients.count,
                mail.added_recipients.first);
    for (const std::string& address : usual_recipients)
        fmt::print("  Most messages also go to {}. If the MTA adds that copy, leave it out with --bcc.\n",
                   printable(address));
    if (queue_overflowed) fmt::print("  More mail waited at once than a replay can keep; the rest met a full queue.\n");
    print_count("Identities left out, as logs show neither headers nor ports", identities_not_judged);
    if (coverage.uncovered > 0) fmt::print("  {}:\n", coverage.text());
    for (const UncoveredSource& source : coverage.sources) fmt::print("    {}\n", printable(source.text()));
}

void print_effects(const RuleReport& report) {
    const Rule& rule = report.rule;
    std::vector<std::string> phrases;
    for (const Fate fate : all_fates)
        if (report.effects[fate] > 0)
            phrases.push_back(fmt::format("{} {}", counted(report.effects[fate], "message"), words_for(fate).phrase));
    const std::string about = report.key_counts_are_approximate ? "at most " : "";
    fmt::print("  It applies to {}{}", counted(report.messages, "message"),
               rule.always || report.messages == 0 ? "" : " of " + about + counted(report.key_count, "key"));
    if (phrases.empty()) {
        fmt::print("{}.\n", report.messages == 0 ? "" : ", and would have stopped none");
        return;
    }
    fmt::print(".\n  {}{}.",
               rule.always ? "" : fmt::format("For {}{}: ", about, counted(report.affected_key_count, "key")),
               fmt::join(phrases, ", "));
    if (const auto& wait = report.effects.longest_wait) fmt::print(" The longest wait is {}.", format_duration(*wait));
    fmt::print("\n");
}

std::vector<Column> columns_shown(const Rule& rule) {
    std::vector<Column> columns = columns_of(rule);
    std::erase_if(columns, [](const Column& column) { return column.is_in_bytes && column.limit == unlimited; });
    return columns;
}

void print_peaks(const RuleReport& report) {
    const Rule& rule = report.rule;
    std::vector<Row> rows{{"50%", "90%", "99%", "ALL", "LIMIT", "KEYS' PEAK IN " + rule.period.text()}};
    for (const Column& column : columns_shown(rule)) {
        if (!report.peaks.contains(column.name)) continue;
        Row& row = rows.emplace_back();
        for (const std::uint64_t peak : report.peaks.at(column.name)) row.push_back(amount_in_words(column, peak));
        row.push_back(amount_in_words(column, column.limit));
        row.push_back(column.name);
    }
    if (rows.size() > 1) print_table(rows);
}

Row key_heading(const Rule& rule, const Effects& of_rule) {
    Row row;
    for (const Column& column : columns_shown(rule)) row.push_back(boost::to_upper_copy(column.name));
    for (const Fate fate : all_fates)
        if (of_rule[fate] > 0) row.emplace_back(words_for(fate).heading);
    if (of_rule.longest_wait) row.emplace_back("WAIT");
    if (of_rule.first) row.emplace_back("FIRST HIT");
    row.emplace_back("KEY");
    return row;
}

Row key_row(const Rule& rule, const Effects& of_rule, const std::string& name, const KeyTally& key) {
    Row row;
    for (const Column& column : columns_shown(rule)) row.push_back(amount_in_words(column, key.peaks()[column.name]));
    for (const Fate fate : all_fates)
        if (of_rule[fate] > 0) row.push_back(std::to_string(key.effects[fate]));
    if (of_rule.longest_wait)
        row.push_back(key.effects.longest_wait ? format_duration(*key.effects.longest_wait) : "-");
    if (of_rule.first) row.push_back(key.effects.first ? rfc3339(*key.effects.first) : "-");
    row.push_back(name + (key.overridden ? " (override)" : "") +
                  (key.frozen_at ? fmt::format(" (frozen at {})", rfc3339(*key.frozen_at)) : ""));
    return row;
}

void print_keys(const RuleReport& report, std::size_t top) {
    const std::size_t shown = std::min(top, report.keys.size());
    if (shown == 0) return;
    std::vector<Row> rows{key_heading(report.rule, report.effects)};
    for (std::size_t i = 0; i < shown; ++i)
        rows.push_back(key_row(report.rule, report.effects, report.keys[i].name, report.keys[i].tally));
    print_table(rows);
    if (report.affected_key_count > shown)
        fmt::print("  and {} more with mail stopped; --top shows more\n", report.affected_key_count - shown);
}

}  // namespace

void print_report(const Report& report, std::size_t top) {
    print_logs(report);
    if (report.rules.empty()) fmt::print("\nThe config has no rules.\n");
    for (const RuleReport& part : report.rules) {
        const bool judged = part.not_judged.empty();
        fmt::print("\n{}{}\n", part.rule.name, part.rule.dry_run && judged ? " (a dry run, as if enforced)" : "");
        if (!judged) {
            fmt::print("  Not judged: {}.\n", part.not_judged);
            continue;
        }
        print_effects(part);
        if (!part.caveat.empty()) fmt::print("  {}.\n", part.caveat);
        print_peaks(part);
        print_keys(part, top);
    }
    if (report.rules.size() > 1)
        fmt::print("\nAll rules together would have stopped {} ({}).\n", counted(report.totals.stopped, "message"),
                   share_in_words(report.totals.stopped, report.mail.messages));
}

}  // namespace mailweir::replay

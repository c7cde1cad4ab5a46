#include "history/rule_report.hpp"

#include <sysexits.h>

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/storage/record.hpp"
#include "history/history_event.hpp"

namespace mailweir {
namespace {

using KeysOfReport = std::map<std::string, KeyOfReport>;

void add_to(StoppedMail& sum, const StoppedMail& more) {
    sum.messages += more.messages;
    sum.recipients += more.recipients;
    sum.freezes += more.freezes;
}

class EventTally {
public:
    // The newest first.
    void add(const HistoryEvent& event) {
        using enum HistoryEvent::Kind;
        constexpr std::string_view of_freeze = " is frozen";
        // Mail that a freeze holds counts for the rule that has frozen the key, if any has.
        if (event.kind == held && event.reason.ends_with(of_freeze))
            return add_mail(event, frozen_[event.reason.substr(0, event.reason.size() - of_freeze.size())]);
        const bool stops = event.kind == held || event.kind == refused || event.kind == discarded;
        // The names in brackets are mailweir's own, as for a notice.
        if ((!stops && event.kind != dry_run && event.kind != froze) || event.rule.empty() || event.rule[0] == '(')
            return;
        KeyOfReport& key = by_rule[{event.rule, event.kind == dry_run}][event.key];
        key.key = event.key;
        if (event.kind != froze && event.would != "freeze") return add_mail(event, key);
        const KeyOfReport since = event.kind == froze ? std::exchange(frozen_[event.key], {}) : KeyOfReport();
        add_to(key.stopped, {since.stopped.messages, since.stopped.recipients, 1});
        key.first = event.time;
        key.last = std::max({key.last, event.time, since.last});
    }

    std::map<std::pair<std::string, bool>, KeysOfReport> by_rule;

private:
    void add_mail(const HistoryEvent& event, KeyOfReport& key) {
        key.first = event.time;
        key.last = std::max(key.last, event.time);
        // A message has an event for each group of recipients that is held alike.
        if (&key != last_key_ || event.id != last_id_ || event.id.empty()) ++key.stopped.messages;
        last_key_ = &key;
        last_id_ = event.id;
        key.stopped.recipients += event.recipients.size();
    }

    KeysOfReport frozen_;  // the mail of each key since its last freeze
    const KeyOfReport* last_key_ = nullptr;
    std::string last_id_;
};

RuleOfReport summary_of(RuleOfReport summary, KeysOfReport keys, std::size_t most_keys) {
    for (auto& [name, key] : keys) {
        add_to(summary.stopped, key.stopped);
        if (name.empty()) continue;
        ++summary.keys;
        summary.frozen_keys += key.stopped.freezes > 0 ? 1 : 0;
        summary.top.push_back(std::move(key));
    }
    std::ranges::stable_sort(summary.top, std::greater(), [](const KeyOfReport& key) {
        return std::pair(key.stopped.freezes > 0, key.stopped.recipients);
    });
    summary.top.resize(std::min(summary.top.size(), most_keys));
    return summary;
}

std::string stopped_in_words(const StoppedMail& stopped) {
    return fmt::format("{} for {}", counted(stopped.messages, "message"), counted(stopped.recipients, "recipient"));
}

std::string heading_in_words(const RuleOfReport& rule) {
    constexpr std::array verbs{"delayed", "discarded", "refused", "refused"};  // by Action
    const std::string lead = rule.rule + (rule.dry_run ? ", as a dry run, would have " : " has ");
    if (rule.keys == 0 && rule.stopped.messages == 0) return lead + "stopped no mail.";
    return fmt::format("{}{} {}{}{}.", lead, rule.action ? verbs.at(static_cast<std::size_t>(*rule.action)) : "stopped",
                       stopped_in_words(rule.stopped), rule.keys == 0 ? "" : ", of " + counted(rule.keys, "key"),
                       rule.frozen_keys == 0 ? "" : ", and frozen " + counted(rule.frozen_keys, "key"));
}

}  // namespace

RuleReport report_on_rules(const Rules& rules, const Path& history, const HistorySettings& settings,
                           const AskRuleReport& request) {
    if (!settings.enabled) throw Failure(EX_CONFIG, "a report is made from the history, and [history] is not enabled");
    RuleReport report{system_now() - std::min(request.since, settings.history.max_age)};
    EventTally tally;
    if (std::filesystem::exists(history)) {
        EventFile file(history, Database::Sync::on_checkpoint);
        file.visit_since(report.since, [&](std::string_view record) { tally.add(unpack<HistoryEvent>(record)); });
        if (const auto oldest = file.dropped_until()) report.since = std::max(report.since, *oldest);
    }
    for (const Rule& rule : rules.list)
        for (const bool dry_run : {false, true})
            if (auto found = tally.by_rule.extract({rule.name, dry_run}); found || dry_run == rule.dry_run)
                report.rules.push_back(summary_of({rule.name, dry_run, rule.action},
                                                  found ? std::move(found.mapped()) : KeysOfReport(), request.keys));
    for (auto& [name, keys] : tally.by_rule)
        report.rules.push_back(summary_of({name.first, name.second}, std::move(keys), request.keys));
    return report;
}

RuleReport sum_of(std::vector<RuleReport> reports, std::size_t most_keys) {
    RuleReport sum;
    std::vector<std::pair<RuleOfReport, KeysOfReport>> rules;
    for (RuleReport& report : reports) {
        sum.since = std::max(sum.since, report.since);
        sum.coverage.add(report.coverage);
        for (const RuleOfReport& rule : report.rules) {
            auto same = std::ranges::find_if(rules, [&](const auto& one) {
                return one.first.rule == rule.rule && one.first.dry_run == rule.dry_run;
            });
            if (same == rules.end())
                same = rules.insert(same, {{.rule = rule.rule,
                                            .dry_run = rule.dry_run,
                                            .action = rule.action,
                                            .capped_until = rule.capped_until},
                                           {}});
            // An `always` rule has mail, and no key.
            if (rule.top.empty()) add_to(same->second[""].stopped, rule.stopped);
            for (const KeyOfReport& key : rule.top) {
                KeyOfReport& all =
                    same->second.try_emplace(key.key, KeyOfReport{.key = key.key, .first = key.first}).first->second;
                add_to(all.stopped, key.stopped);
                all.first = std::min(all.first, key.first);
                all.last = std::max(all.last, key.last);
            }
        }
    }
    for (auto& [rule, keys] : rules) sum.rules.push_back(summary_of(std::move(rule), std::move(keys), most_keys));
    return sum;
}

std::vector<std::string> report_in_words(const RuleReport& report) {
    std::vector<std::string> lines{fmt::format("Since {}:", rfc3339(report.since))};
    if (report.rules.empty()) lines.emplace_back("There is no rule.");
    for (const RuleOfReport& rule : report.rules) {
        lines.insert(lines.end(), {"", heading_in_words(rule)});
        if (rule.capped_until)
            lines.push_back(
                fmt::format("  It is new, and stops little or nothing until {}. To end that, run: mailweir learn",
                            rfc3339(*rule.capped_until)));
        for (const auto& [key, stopped, first, last] : rule.top)
            lines.push_back(fmt::format("  {}{}: {}, from {} to {}", key, stopped.freezes > 0 ? " (frozen)" : "",
                                        stopped_in_words(stopped), rfc3339(first), rfc3339(last)));
        if (rule.keys > rule.top.size()) lines.push_back(fmt::format("  and {} more", rule.keys - rule.top.size()));
    }
    lines.insert(lines.end(),
                 {"", fmt::format("Coverage since {}: {}.", rfc3339(report.coverage.since), report.coverage.text())});
    for (const UncoveredSource& source : report.coverage.sources) lines.push_back("  " + source.text());
    return lines;
}

}  // namespace mailweir

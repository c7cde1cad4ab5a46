// A RuleReport sums up the history for each rule: whose mail it has stopped and which keys it has frozen, or as a dry
// run would have. A message that several rules hold counts for the first of them.
#pragma once

#include "history/event_file.hpp"
#include "limiter/decision/coverage.hpp"
#include "limiter/rules/rule.hpp"

namespace mailweir {

struct StoppedMail {
    std::uint64_t messages = 0;
    std::uint64_t recipients = 0;
    std::uint64_t freezes = 0;
};
BOOST_DESCRIBE_STRUCT(StoppedMail, (), (messages, recipients, freezes))

struct KeyOfReport {
    std::string key;  // as it is typed; empty under an `always` rule
    StoppedMail stopped;
    TimePoint first;
    TimePoint last;
};
BOOST_DESCRIBE_STRUCT(KeyOfReport, (), (key, stopped, first, last))

// A rule that has been both enforced and a dry run has two.
struct RuleOfReport {
    std::string rule;
    bool dry_run = false;
    std::optional<Action> action;  // none if the rule is gone
    StoppedMail stopped;
    std::uint64_t keys = 0;
    std::uint64_t frozen_keys = 0;
    std::vector<KeyOfReport> top;           // frozen keys first, and then those with the most recipients
    std::optional<TimePoint> capped_until;  // in the first weeks of a rule with `earn`
};
BOOST_DESCRIBE_STRUCT(RuleOfReport, (), (rule, dry_run, action, stopped, keys, frozen_keys, top, capped_until))

struct RuleReport {
    TimePoint since;
    std::vector<RuleOfReport> rules;
    Coverage coverage;  // the milter fills it in
};
BOOST_DESCRIBE_STRUCT(RuleReport, (), (since, rules, coverage))

// Has the milter make one of its node's history.
struct AskRuleReport {
    static constexpr std::string_view name = "rule_report";
    using Reply = RuleReport;
    Duration since = std::chrono::days(7);
    std::size_t keys = 10;  // to name for each rule
};
BOOST_DESCRIBE_STRUCT(AskRuleReport, (), (since, keys))

// The report begins no earlier than the settings keep events. Throws Failure if they keep none.
RuleReport report_on_rules(const Rules& rules, const Path& history, const HistorySettings& settings,
                           const AskRuleReport& request);

// Adds up the reports of several nodes, which must name all their keys, and keeps that many keys for each rule.
RuleReport sum_of(std::vector<RuleReport> reports, std::size_t most_keys);

// Senders' text in the lines is not yet made printable.
std::vector<std::string> report_in_words(const RuleReport& report);

}  // namespace mailweir

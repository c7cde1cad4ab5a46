#include "cli/text/key_text.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "admin/json/json.hpp"
#include "common/base/text.hpp"

namespace mailweir {

namespace {

Json json_of(const Usage& usage) {
    return {
        {"rule", usage.counter.rule},
        {"key", usage.counter.key},
        {"metric", name_of(usage.metric)},
        {"used", usage.used},
        {"limit", usage.limit == unlimited ? Json() : Json(usage.limit)},
        {"next_free", rfc3339(usage.full ? std::chrono::ceil<std::chrono::seconds>(usage.next_free) : usage.next_free)},
        {"waiting", usage.waiting},
        {"frozen", usage.frozen}};
}

Json json_of(const Directive& directive) {
    Json object{{"rule", directive.counter.rule}, {"key", directive.counter.key}};
    if (!directive.in_force) return object;
    object["since"] = rfc3339(directive.changed);
    if (directive.kind != Directive::Kind::override) return object;
    object["until"] = directive.until ? Json(rfc3339(*directive.until)) : Json();
    for (const Metric metric : all_metrics)
        if (const std::uint64_t limit = directive.limits[metric]; limit != 0)
            object["limits"][std::string(name_of(metric))] = limit == unlimited ? Json() : Json(limit);
    return object;
}

std::string usage_in_words(const Usage& usage) {
    std::string text = usage.text();
    if (usage.full)
        text += fmt::format("; room again at {}, in {}", rfc3339(usage.next_free),
                            format_duration(usage.next_free - system_now()));
    return usage.waiting ? text + "; held mail goes first" : text;
}

std::string key_in_words(const Usage& usage) {
    return printable(usage.counter.key) + (usage.frozen ? " (frozen)" : "");
}

std::string hold_in_words(const Hold& hold) {
    if (hold.kind == HoldKind::frozen) return printable(hold.key) + " is frozen";
    if (hold.kind == HoldKind::manual) return fmt::format("by {}, for an operator", hold.rule);
    if (hold.kind == HoldKind::fixed) return fmt::format("by {}, for {}", hold.rule, format_duration(hold.wait));
    if (hold.wait == Duration::zero()) return fmt::format("by {}, behind the key's other mail", hold.rule);
    return fmt::format("by {}, for at least {}", hold.rule, format_duration(hold.wait));
}

const char* verdict_name(const RecipientFinding& finding) {
    if (!finding.reply.empty()) return finding.reply.starts_with('4') ? "tempfail" : "reject";
    return finding.holds.empty() ? "accept" : "quarantine";
}

Json json_of(const Explanation& explanation) {
    Json object{{"rules", Json::array()}, {"recipients", Json::array()}, {"dry_runs", Json::array()}};
    for (const RuleFinding& rule : explanation.rules) {
        Json usage = Json::array();
        for (const Usage& row : rule.usage) usage.push_back(json_of(row));
        object["rules"].push_back(
            {{"rule", rule.rule}, {"matches", rule.why_not.empty()}, {"reason", rule.why_not}, {"usage", usage}});
    }
    for (const RecipientFinding& finding : explanation.recipients) {
        Json holds = Json::array();
        for (const Hold& hold : finding.holds)
            holds.push_back(
                {{"rule", hold.rule}, {"key", hold.key}, {"hold", boost::describe::enum_to_string(hold.kind, "")}});
        object["recipients"].push_back({{"recipient", finding.recipient},
                                        {"verdict", verdict_name(finding)},
                                        {"reply", finding.reply},
                                        {"holds", holds}});
    }
    for (const auto& [counter, action] : explanation.dry_runs)
        object["dry_runs"].push_back(
            {{"rule", counter.rule}, {"key", counter.key}, {"would", boost::describe::enum_to_string(action, "")}});
    return object;
}

std::string override_in_words(const Directive& directive) {
    std::vector<std::string> limits;
    for (const Metric metric : all_metrics)
        if (const std::uint64_t limit = directive.limits[metric]; limit != 0)
            limits.push_back(limit == unlimited ? fmt::format("any {}", name_of(metric)) : describe(metric, limit));
    return fmt::format("Rule {} allows {} {}{}.", directive.counter.rule, printable(directive.counter.key),
                       fmt::join(limits, " and "), directive.until ? ", until " + rfc3339(*directive.until) : "");
}

std::string ordered_in_words(const Ordered& ordered) {
    const Directive& directive = ordered.directive;
    const std::string key = printable(directive.counter.key);
    if (directive.kind == Directive::Kind::reset) return fmt::format("Cleared the counters of {}.", key);
    if (directive.kind == Directive::Kind::override) {
        if (directive.in_force)
            return override_in_words(directive) + (ordered.was_in_force ? " That replaces its earlier override." : "");
        return fmt::format("{} {} override under rule {}.", key, ordered.was_in_force ? "has no more" : "had no",
                           directive.counter.rule);
    }
    if (directive.in_force) return fmt::format("{} {} frozen.", key, ordered.was_in_force ? "was already" : "is now");
    return key + (ordered.was_in_force ? " is thawed: its mail goes on at its pace." : " was not frozen.");
}

}  // namespace

void print_usage(const std::vector<Usage>& usage, bool json) {
    std::string key;
    for (const Usage& row : usage) {
        if (json) {
            print_json(json_of(row));
            continue;
        }
        if (std::exchange(key, row.counter.key) != row.counter.key) fmt::print("{}\n", key_in_words(row));
        fmt::print("  {}: {}\n", row.counter.rule, usage_in_words(row));
    }
}

void print_top(const std::vector<Usage>& fullest, bool json) {
    constexpr std::size_t bar_width = 20;
    if (fullest.empty() && !json) fmt::print("No key has used anything.\n");
    for (const Usage& row : fullest) {
        if (json) {
            print_json(json_of(row));
            continue;
        }
        const auto filled = static_cast<std::size_t>(std::min(row.share(), 1.0) * bar_width);
        if (::isatty(STDOUT_FILENO) != 0) fmt::print("[{:.<{}}] ", std::string(filled, '#'), bar_width);
        fmt::print("{:3}%  {}  {}: {}\n", row.used * 100 / row.limit, key_in_words(row), row.counter.rule, row.text());
    }
}

void print_explanation(const Explanation& explanation, bool json) {
    if (json) return print_json(json_of(explanation));
    for (const RuleFinding& rule : explanation.rules) {
        fmt::print("{} {}\n", rule.rule,
                   rule.why_not.empty() ? "matches" : "does not match: " + printable(rule.why_not));
        for (const Usage& row : rule.usage) fmt::print("  {}: {}\n", key_in_words(row), usage_in_words(row));
    }
    for (const auto& [counter, action] : explanation.dry_runs)
        fmt::print("{} would {} it, but is a dry run\n", counter.rule, boost::describe::enum_to_string(action, ""));
    for (const RecipientFinding& finding : explanation.recipients) {
        std::vector<std::string> holds(finding.holds.size());
        std::ranges::transform(finding.holds, holds.begin(), hold_in_words);
        std::string fate = holds.empty() ? "accepted" : fmt::format("held: {}", fmt::join(holds, "; "));
        if (!finding.reply.empty()) fate = "refused: " + finding.reply;
        fmt::print("<{}> would be {}\n", printable(finding.recipient), fate);
    }
}

void print_ordered(const Ordered& ordered, bool json) {
    if (!json) return fmt::print("{}\n", ordered_in_words(ordered));
    Json object = json_of(ordered.directive);
    object["was_in_force"] = ordered.was_in_force;
    print_json(object);
}

void print_directives(Directive::Kind kind, const std::vector<Directive>& directives, bool json) {
    const bool are_freezes = kind == Directive::Kind::freeze;
    if (directives.empty() && !json)
        fmt::print("{}\n", are_freezes ? "No key is frozen." : "No override is set at run time.");
    for (const Directive& directive : directives) {
        const auto& [rule, key] = directive.counter;
        if (json)
            print_json(json_of(directive));
        else if (are_freezes)
            fmt::print("{} is frozen since {}, by {}.\n", printable(key), rfc3339(directive.changed),
                       rule.empty() ? "an operator" : "rule " + rule);
        else
            fmt::print("{}\n", override_in_words(directive));
    }
}

}  // namespace mailweir

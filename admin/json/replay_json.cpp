#include "admin/json/replay_json.hpp"

#include <boost/describe/enum_to_string.hpp>

#include "admin/json/coverage_json.hpp"

namespace mailweir::replay {
namespace {

void add_effects(const Effects& effects, bool is_there, JsonFields& fields) {
    for (const Fate fate : all_fates) fields.add_if(is_there, boost::describe::enum_to_string(fate, ""), effects[fate]);
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(effects.longest_wait.value_or(Duration())).count();
    fields.add_if(is_there, "longest_wait", null_unless(effects.longest_wait.has_value(), seconds), "In seconds");
    fields.add_if(is_there, "first_hit", effects.first);
}

void describe_logs(const Report& report, JsonFields& fields) {
    fields.set_name("ReplayedLogs");
    fields.add("type", OneOf{"logs", {"logs"}});
    fields.add("from", report.mail.first);
    fields.add("to", report.mail.last);
    fields.add("messages", report.mail.messages);
    fields.add("recipients", report.mail.recipients);
    fields.add("unnamed_recipients", report.mail.unnamed_recipients);
    fields.add("repeated_messages", report.mail.repeats);
    fields.add("lines", report.lines.all);
    fields.add("unrelated_lines", report.lines.unrelated);
    fields.add("repeated_lines", report.lines.repeated);
    fields.add("not_understood", report.lines.not_understood.count);
    fields.add("first_not_understood", null_if_empty(report.lines.not_understood.first()));
    fields.add("out_of_order", report.lines.out_of_order.count);
    fields.add("first_out_of_order", null_if_empty(report.lines.out_of_order.first()));
    fields.add("without_origin", report.mail.without_origin.count, "Messages whose beginning the logs lack");
    fields.add("first_without_origin", null_if_empty(report.mail.without_origin.first));
    fields.add("without_outcome", report.mail.without_outcome.count);
    fields.add("first_without_outcome", null_if_empty(report.mail.without_outcome.first));
    fields.add("added_recipients", report.mail.added_recipients.count);
    fields.add("first_added_recipient", null_if_empty(report.mail.added_recipients.first));
    fields.add("usual_recipients", report.usual_recipients);
    fields.add("queue_overflowed", report.queue_overflowed);
    fields.add("stopped", report.totals.stopped, "Messages that any rule would have held, frozen or refused");
    fields.add("recipients_let_out", report.totals.recipients_let_out);
    fields.add("coverage", report.coverage);
    fields.add("identities_not_judged", report.identities_not_judged);
}

// The percentiles of the keys' peaks under one limit.
struct Peaks {
    std::uint64_t limit = unlimited;
    PeakPercentiles values{};
};

void describe(const Peaks& peaks, JsonFields& fields) {
    fields.add("limit", null_unless(peaks.limit != unlimited, peaks.limit));
    for (std::size_t i = 0; i < percentiles.size(); ++i) fields.add(percentiles.at(i).first, peaks.values.at(i));
}

std::map<std::string, Peaks> peaks_of(const RuleReport& report) {
    std::map<std::string, Peaks> peaks;
    for (const Column& column : columns_of(report.rule))
        if (const auto values = report.peaks.find(column.name); values != report.peaks.end())
            peaks[column.name] = {column.limit, values->second};
    return peaks;
}

void describe_rule(const RuleReport& report, JsonFields& fields) {
    const bool is_judged = report.not_judged.empty();
    fields.set_name("ReplayedRule");
    fields.add("type", OneOf{"rule", {"rule"}});
    fields.add("rule", report.rule.name);
    fields.add("not_judged", null_if_empty(report.not_judged), "Why logs cannot tell what the rule would do");
    fields.add_if(is_judged, "dry_run", report.rule.dry_run);
    fields.add_if(is_judged, "caveat", null_if_empty(report.caveat), "Why the milter may count otherwise");
    fields.add_if(is_judged, "messages", report.messages);
    fields.add_if(is_judged, "keys", report.key_count);
    fields.add_if(is_judged, "keys_hit", report.affected_key_count);
    fields.add_if(is_judged, "keys_approximate", report.key_counts_are_approximate);
    fields.add_if(is_judged, "peaks", peaks_of(report), "For each metric, such as count or distinct.network");
    add_effects(report.effects, is_judged, fields);
}

void describe_key(const Rule& rule, const KeyReport& key, JsonFields& fields) {
    fields.set_name("ReplayedKey");
    fields.add("type", OneOf{"key", {"key"}});
    fields.add("rule", rule.name);
    fields.add("key", key.name);
    fields.add("override", key.tally.overridden);
    std::map<std::string, std::uint64_t> peak;
    for (const Column& column : columns_of(rule)) peak[column.name] = key.tally.peaks()[column.name];
    fields.add("peak", peak, "For each metric, the most in one period. Sizes are in bytes.");
    fields.add("frozen_at", key.tally.frozen_at);
    add_effects(key.tally.effects, true, fields);
}

}  // namespace

void describe(const ThiefOutcome& thief, JsonFields& fields) {
    fields.add("per_day", thief.per_day);
    fields.add("days", thief.days);
    fields.add("let_out", thief.let_out);
    fields.add("frozen", thief.is_frozen);
}

void describe(const Suggestion& suggestion, JsonFields& fields) {
    fields.set_name("Suggestion");
    fields.add("type", OneOf{"suggestion", {"suggestion"}});
    fields.add("config", suggestion.config);
    fields.add("messages", suggestion.messages);
    fields.add("stopped", suggestion.totals.stopped);
    fields.add("frozen_keys", suggestion.totals.frozen_keys);
    fields.add("thieves", suggestion.thieves);
}

void add_schemas(Json& components) {
    schema_of(Nested{std::bind_front(describe_logs, std::cref(blank<Report>()))}, components);
    schema_of(Nested{std::bind_front(describe_rule, std::cref(blank<RuleReport>()))}, components);
    schema_of(Nested{std::bind_front(describe_key, std::cref(blank<Rule>()), std::cref(blank<KeyReport>()))},
              components);
    schema_of(blank<Suggestion>(), components);
}

void for_each_json_object(const Report& report, const std::function<void(const Json&)>& emit) {
    emit(json_of(Nested{std::bind_front(describe_logs, std::cref(report))}));
    for (const RuleReport& of_rule : report.rules) {
        emit(json_of(Nested{std::bind_front(describe_rule, std::cref(of_rule))}));
        for (const KeyReport& key : of_rule.keys)
            emit(json_of(Nested{std::bind_front(describe_key, std::cref(of_rule.rule), std::cref(key))}));
    }
}

}  // namespace mailweir::replay

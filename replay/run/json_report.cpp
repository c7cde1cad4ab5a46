#include <boost/describe/enum_to_string.hpp>

#include "cli/json_output.hpp"
#include "replay/run/report.hpp"

namespace mailweir::replay {
namespace {

Json time_or_null(std::optional<TimePoint> time) {
    return time ? Json(rfc3339(*time)) : Json();
}

Json text_or_null(std::string_view text) {
    return text.empty() ? Json() : Json(text);
}

Json with_effects(Json object, const Effects& effects) {
    for (const Fate fate : all_fates) object[boost::describe::enum_to_string(fate, "")] = effects[fate];
    const auto& wait = effects.longest_wait;
    object["longest_wait"] = wait ? Json(std::chrono::ceil<std::chrono::seconds>(*wait).count()) : Json();
    object["first_hit"] = time_or_null(effects.first);
    return object;
}

Json json_of_logs(const Report& report) {
    return {{"type", "logs"},
            {"from", time_or_null(report.mail.first)},
            {"to", time_or_null(report.mail.last)},
            {"messages", report.mail.messages},
            {"recipients", report.mail.recipients},
            {"unnamed_recipients", report.mail.unnamed_recipients},
            {"repeated_messages", report.mail.repeats},
            {"lines", report.lines.all},
            {"unrelated_lines", report.lines.unrelated},
            {"repeated_lines", report.lines.repeated},
            {"not_understood", report.lines.not_understood.count},
            {"first_not_understood", text_or_null(report.lines.not_understood.first)},
            {"out_of_order", report.lines.out_of_order.count},
            {"first_out_of_order", text_or_null(report.lines.out_of_order.first)},
            {"queue_overflowed", report.queue_overflowed}};
}

Json json_of_peaks(const Rule& rule, const RuleTally& tally) {
    Json peaks = Json::object();
    for (const Metric metric : all_metrics) {
        const Distribution spread = tally.spread(metric);
        if (spread.size() == 0) continue;
        Json& row = peaks[std::string(name_of(metric))];
        row["limit"] = rule.limits[metric] == unlimited ? Json() : Json(rule.limits[metric]);
        for (const auto& [name, percent] : percentiles) row[name] = spread.percentile(percent);
    }
    return peaks;
}

Json json_of_rule(const Report::OfRule& part) {
    Json object{{"type", "rule"}, {"rule", part.rule->name}, {"not_judged", text_or_null(part.not_judged)}};
    if (!part.not_judged.empty()) return object;
    const RuleTally& tally = *part.tally;
    object.update(Json{{"dry_run", part.rule->dry_run},
                       {"messages", tally.messages},
                       {"keys", tally.key_count()},
                       {"keys_hit", tally.affected_key_count()},
                       {"keys_approximate", tally.has_dropped_keys()},
                       {"peaks", json_of_peaks(*part.rule, tally)}});
    return with_effects(std::move(object), tally.effects);
}

Json json_of_key(const Rule& rule, const std::string& name, const KeyTally& key) {
    Json peak;
    for (const Metric metric : all_metrics) peak[std::string(name_of(metric))] = key.peak[metric];
    return with_effects({{"type", "key"},
                         {"rule", rule.name},
                         {"key", name},
                         {"override", key.overridden},
                         {"peak", peak},
                         {"frozen_at", time_or_null(key.frozen_at)}},
                        key.effects);
}

}  // namespace

void print_json_report(const Report& report, std::size_t top) {
    print_json(json_of_logs(report));
    for (const Report::OfRule& part : report.rules) {
        print_json(json_of_rule(part));
        std::size_t shown = 0;
        for (const auto* named : part.tally->ranked(part.main_metric()))
            if (shown++ < top || named->second.effects.first)
                print_json(json_of_key(*part.rule, named->first, named->second));
    }
}

}  // namespace mailweir::replay

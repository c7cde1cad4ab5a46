#include "admin/json/key_json.hpp"

#include <boost/describe/enum_to_string.hpp>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

Json evidence_json(const FreezeEvidence& evidence) {
    Json strangers;
    if (const auto& counts = evidence.strangers)
        strangers = {{"since", rfc3339(counts->since)},
                     {"let_out", counts->let_out},
                     {"held", counts->held},
                     {"known_before", counts->known_before},
                     {"days_before", counts->days_before}};
    return {{"reason", evidence.reason},       {"clients", evidence.clients},   {"networks", evidence.networks},
            {"countries", evidence.countries}, {"subjects", evidence.subjects}, {"strangers", strangers}};
}

Json limits_json(const Directive& override) {
    Json limits = Json::object();
    for (const auto& [id, amount] : override.limits.all())
        limits[id.name()] = amount == unlimited ? Json() : Json(amount);
    return limits;
}

const char* verdict_name(const RecipientFinding& finding) {
    if (!finding.reply.empty()) return finding.reply.starts_with('4') ? "tempfail" : "reject";
    if (!finding.discarded_by.empty()) return "discard";
    return finding.holds.empty() ? "accept" : "quarantine";
}

}  // namespace

Json json_of(const Usage& usage) {
    return {
        {"rule", usage.counter.rule},
        {"key", usage.counter.key},
        {"metric", usage.id.name()},
        {"used", usage.used},
        {"limit", usage.limit == unlimited ? Json() : Json(usage.limit)},
        {"period", usage.period},
        {"next_free", rfc3339(usage.full ? std::chrono::ceil<std::chrono::seconds>(usage.next_free) : usage.next_free)},
        {"limit_from", usage.limit_from},
        {"backed_off_from", usage.backed_off_from ? Json(*usage.backed_off_from) : Json()},
        {"outcomes", usage.outcomes ? Json(*usage.outcomes) : Json()},
        {"ramp_ends", usage.ramp_ends ? Json(rfc3339(*usage.ramp_ends)) : Json()},
        {"period_ends", usage.period_ends ? Json(rfc3339(*usage.period_ends)) : Json()},
        {"waiting", usage.waiting},
        {"held", usage.held ? Json(*usage.held) : Json()},
        {"frozen", usage.frozen},
        {"queue_full", usage.queue_full},
        {"correspondents", usage.correspondents ? Json(*usage.correspondents) : Json()}};
}

Json json_of(const Directive& directive) {
    Json object{{"rule", directive.counter.rule}, {"key", directive.counter.key}};
    if (!directive.in_force) return object;
    object["since"] = rfc3339(directive.since());
    if (directive.kind == Directive::Kind::freeze)
        object["evidence"] = directive.evidence ? evidence_json(*directive.evidence) : Json();
    if (directive.kind != Directive::Kind::override) return object;
    object["until"] = directive.until ? Json(rfc3339(*directive.until)) : Json();
    object["limits"] = limits_json(directive);
    const auto permanent = directive.uncovered();
    object["permanent_limits"] = permanent ? limits_json(*permanent) : Json();
    return object;
}

Json json_of(const Explanation& explanation) {
    Json object{{"rules", Json::array()},
                {"recipients", Json::array()},
                {"dry_runs", Json::array()},
                {"queue_full", explanation.queue_full},
                {"country", explanation.country.empty() ? Json() : Json(explanation.country)},
                {"asn", explanation.asn.empty() ? Json() : Json(parse_number(explanation.asn).value_or(0))}};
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
                                        {"holds", holds},
                                        {"known", finding.known ? Json(*finding.known) : Json()},
                                        {"provider", finding.provider.empty() ? Json() : Json(finding.provider)}});
    }
    for (const auto& [counter, action] : explanation.dry_runs)
        object["dry_runs"].push_back(
            {{"rule", counter.rule}, {"key", counter.key}, {"would", boost::describe::enum_to_string(action, "")}});
    return object;
}

Json json_of(const KeyChange& change) {
    Json object = json_of(change.directive);
    object["was_in_force"] = change.was_in_force;
    if (change.directive.kind == Directive::Kind::reset)
        object.update(Json{{"cleared", change.cleared}, {"back_offs_ended", change.back_offs_ended}});
    if (!change.frozen_by.empty()) object["frozen_by"] = change.frozen_by;
    if (change.stopped) object["stopped"] = *change.stopped;
    if (change.held) object["held"] = *change.held;
    if (change.forgotten_since)
        object.update(Json{{"cleared", change.cleared},
                           {"forgotten", change.forgotten},
                           {"forgotten_since", rfc3339(*change.forgotten_since)}});
    return object;
}

Json json_of(const ProviderReport& report) {
    const ProviderOutcomes& outcomes = report.outcomes;
    const auto if_known = [&](const Json& value) { return report.has_outcomes ? value : Json(); };
    Json pace = Json::array();
    for (const Usage& row : report.pace) pace.push_back(json_of(row));
    return {{"provider", outcomes.provider},
            {"sent", if_known(outcomes.counts.sent)},
            {"deferred", if_known(outcomes.counts.deferred)},
            {"bounced", if_known(outcomes.counts.bounced)},
            {"throttled", if_known(outcomes.counts.throttled)},
            {"since", if_known(rfc3339(outcomes.since))},
            {"pace", pace},
            {"held", report.held ? Json(*report.held) : Json()},
            {"last_reply", outcomes.last_reply},
            {"last_reply_at", outcomes.last_reply_at ? Json(rfc3339(*outcomes.last_reply_at)) : Json()}};
}

Json json_of(const Forgotten& forgotten) {
    return {{"keys", forgotten.keys}, {"forgotten", forgotten.correspondents}};
}

Json json_of(const LearnResult& result) {
    return {{"messages", result.messages}, {"too_old", result.too_old}, {"learnt_from", result.taught}};
}

}  // namespace mailweir

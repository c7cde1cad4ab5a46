#include "admin/json/queue_json.hpp"

#include <boost/describe/enum_to_string.hpp>

namespace mailweir {

Json json_of(const Listing& mail) {
    Json holds = Json::array();
    for (const auto& [rule, key] : mail.holds) holds.push_back({{"rule", rule}, {"key", key}});
    return {{"id", mail.id},
            {"queue_id", mail.queue_id},
            {"sender", mail.sender},
            {"recipients", mail.recipients},
            {"size", mail.size},
            {"holds", holds},
            {"arrived", rfc3339(mail.arrived)},
            {"due", mail.due ? Json(rfc3339(*mail.due)) : Json()},
            {"state", boost::describe::enum_to_string(mail.state, "")},
            {"reason", mail.reason},
            {"subject", mail.subject},
            {"user", mail.user},
            {"client", mail.client}};
}

Json json_of(const Listing& mail, const QueueActionRequest& request) {
    Json object = json_of(mail);
    object["action"] = command_name(request.action);
    object["dry_run"] = request.dry_run;
    object["other_recipients"] = mail.other_recipients;
    object["is_remainder"] = mail.is_remainder;
    return object;
}

Json json_of(const MailTotals& totals) {
    return {{"messages", totals.messages},     {"recipients", totals.recipients},
            {"partial", totals.partial},       {"other_recipients", totals.other_recipients},
            {"remainders", totals.remainders}, {"uncounted", totals.uncounted}};
}

Json json_of(const MessageDetails& message) {
    const auto& [details, headers] = message;
    Json object = json_of(details.whole);

    object["service"] = details.envelope.way_in.service;
    object["attempts"] = Json::array();
    for (const Attempt& attempt : details.attempts)
        object["attempts"].push_back(
            {{"time", rfc3339(attempt.time)}, {"relay", attempt.relay}, {"result", attempt.result}});
    object["headers"] = headers;
    return object;
}

Json json_of(const KeyTotals& totals) {
    return {{"key", totals.key},   {"messages", totals.messages}, {"recipients", totals.recipients},
            {"size", totals.size}, {"frozen", totals.frozen},     {"oldest", rfc3339(totals.oldest)}};
}

Json json_of(const GroupTotals& totals) {
    return {{"group", totals.name},        {"value", totals.value},           {"example", totals.example},
            {"messages", totals.messages}, {"recipients", totals.recipients}, {"size", totals.size},
            {"frozen", totals.frozen},     {"oldest", rfc3339(totals.oldest)}};
}

Json json_of(const MessageText& text) {
    Json parts = Json::array();
    for (const auto& [type, name, size] : text.parts) parts.push_back({{"type", type}, {"name", name}, {"size", size}});
    return {{"text", text.text ? Json(*text.text) : Json()}, {"is_cut", text.is_cut}, {"parts", parts}};
}

Json json_of(const PauseResult& result) {
    return {{"paused", result.paused}, {"changed", result.changed}};
}

}  // namespace mailweir

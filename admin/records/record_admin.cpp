#include "admin/records/record_admin.hpp"

#include <sysexits.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "admin/json/coverage_json.hpp"
#include "common/control/call.hpp"
#include "delayq/protocol/selection.hpp"
#include "maillog/log_time.hpp"

namespace mailweir {
namespace {

template <class Record>
RecordPage<Record> unpacked(RecordPage<std::string> packed) {
    RecordPage<Record> page{
        {}, std::move(packed.next), packed.searched_until, std::move(packed.dropped_until), std::move(packed.warnings)};
    for (auto& [record, node] : packed.records) page.records.push_back({unpack<Record>(record), std::move(node)});
    return page;
}

void keep_least(std::optional<HistoryState>& least, const HistoryState& state) {
    if (!least) least = state;
    least->max_age = std::min(least->max_age, state.max_age);
    least->passed_max_age = std::min(least->passed_max_age, state.passed_max_age);
    least->has_outcomes = least->has_outcomes && state.has_outcomes;
}

std::vector<std::string> event_names() {
    std::vector<std::string> names;
    boost::mp11::mp_for_each<boost::describe::describe_enumerators<HistoryEvent::Kind>>(
        [&](auto kind) { names.emplace_back(kind.name); });
    return names;
}

Parameters<RecordQuery> with_common_parameters(Parameters<RecordQuery> parameters) {
    const auto time_setter = [](std::optional<TimePoint> RecordQuery::* member) {
        return [member](RecordQuery& query, const ArgumentValues& values) {
            query.*member = parse_time_or_age(values.front());
        };
    };
    parameters.emplace_back(
        Argument{"since", "TIME",
                 "From this time on, such as 2027-01-04T09:00:00Z, 2027-01-04, or 2h for two hours ago"},
        time_setter(&RecordQuery::since));
    parameters.emplace_back(Argument{"until", "TIME", "Up to this time"}, time_setter(&RecordQuery::until));
    parameters.emplace_back(
        Argument{"audit_id", "ID", "Of the command that has this ID in the audit"},
        [](RecordQuery& query, const ArgumentValues& values) { query.audit_id = normal_message_id(values.front()); });
    return parameters;
}

}  // namespace

HistoryReach RecordAdmin::flush() const {
    constexpr Duration timeout = std::chrono::seconds(3);
    const auto ask = [this, timeout](NodePart part) {
        return nodes().ask(nodes().all(), part, FlushHistory(), timeout);
    };
    auto of_sidecars = std::async(std::launch::async, ask, NodePart::delayq);
    HistoryReach reach;
    std::set<std::string> warnings;
    for (const NodeReplies<HistoryState>& answers : {ask(NodePart::milter), of_sidecars.get()}) {
        for (const auto& [node, state] : answers.replies) {
            keep_least(reach.least, state);
            if (!state.trouble.empty())
                warnings.insert(
                    fmt::format("events are missing{}: {}", node.is_self ? "" : " on " + node.name, state.trouble));
        }
        // A process that is not running has written all its events.
        for (const SilentNode& one : answers.silent)
            if (one.failure.exit_code() != EX_UNAVAILABLE)
                warnings.insert(one.text("its latest events may be missing"));
    }
    reach.warnings.assign(warnings.begin(), warnings.end());
    return reach;
}

RecordPage<HistoryEvent> RecordAdmin::written_history(RecordQuery query, const RecordSlice& slice) const {
    query.scope = actor().scope;
    auto page = unpacked<HistoryEvent>(
        find_on_all_nodes(state(), nodes(), {RecordFile::history, RecordFile::passed}, query, slice));
    const HistoryFilter filter(query);
    for (auto& [event, node] : page.records) filter.narrow(event);
    // Two processes write a node's events, each in batches.
    std::ranges::stable_sort(page.records, std::greater(), [](const auto& one) { return one.record.time; });
    return page;
}

RecordPage<HistoryEvent> RecordAdmin::history(const RecordQuery& query, const RecordSlice& slice) const {
    const HistoryReach reach = slice.before.empty() ? flush() : HistoryReach();
    RecordPage<HistoryEvent> page = written_history(query, slice);
    page.warnings.insert(page.warnings.end(), reach.warnings.begin(), reach.warnings.end());
    return page;
}

RecordPage<AuditEntry> RecordAdmin::audit(RecordQuery query, const RecordSlice& slice) const {
    if (slice.before.empty()) std::ignore = flush();  // which also drops what is too old
    query.scope = actor().scope;
    return unpacked<AuditEntry>(find_on_all_nodes(state(), nodes(), {RecordFile::audit}, query, slice));
}

WithWarnings<RuleReport> RecordAdmin::report(const AskRuleReport& request) const {
    require_whole_site();
    std::vector<std::string> warnings = flush().warnings;
    // A key's mail may be spread over the nodes, so each must name all its keys.
    const bool is_alone = nodes().all().size() == 1;
    NodeReplies<RuleReport> answers =
        nodes().ask(nodes().all(), NodePart::milter, AskRuleReport{request.since, is_alone ? request.keys : SIZE_MAX});
    answers.require_any();
    answers.add_warnings("its mail is left out", warnings);
    std::vector<RuleReport> reports;
    for (auto& [node, report] : answers.replies) reports.push_back(std::move(report));
    return {is_alone ? std::move(reports.front()) : sum_of(std::move(reports), request.keys), std::move(warnings)};
}

TimePoint parse_time(const std::string& text) {
    std::string_view rest = text;
    const auto stamp = maillog::take_stamp(rest);
    const auto time = stamp && stamp->offset && rest.empty() ? maillog::LogCalendar({}).time_of(*stamp) : std::nullopt;
    if (!time) throw BadValue(in_quotes(text) + " is not a time in the form of RFC 3339");
    return *time;
}

TimePoint parse_time_or_age(const std::string& text) {
    try {
        if (text.find('-') == std::string::npos) return system_now() - parse_duration(text);
        return parse_time(text.find(':') == std::string::npos ? text + "T00:00:00Z" : text);
    } catch (const BadValue&) {
        throw BadValue(in_quotes(text) +
                       " is not a time such as 2027-01-04T09:00:00Z or 2027-01-04, or an age such as 2h");
    }
}

Parameters<RecordQuery> history_parameters() {
    const auto set_events = [](RecordQuery& query, const ArgumentValues& values) {
        for (const std::string& name : values) {
            HistoryEvent::Kind kind{};
            if (!boost::describe::enum_from_string(lower_case(name).c_str(), kind))
                throw BadValue(fmt::format("{} is not one of {}", in_quotes(name), fmt::join(event_names(), ", ")));
            query.events.insert(kind);
        }
    };
    return with_common_parameters(
        {{{.name = "who",
           .help = "A login, an address, a domain, a client, a key, a pattern, or an ID of mailweir's or the MTA's",
           .spelling = "WHO-OR-ID"},
          &RecordQuery::who},
         {{.name = "event",
           .placeholder = "EVENT",
           .help = "Events of this kind, such as deleted; may be repeated",
           .may_repeat = true,
           .choices = event_names()},
          set_events},
         {{"subject", "GLOB", "Mail with this anywhere in its subject, in any letter case; * and ? are wildcards"},
          &RecordQuery::subject},
         {{"words", "TEXT", "The same, but no character is special"}, &RecordQuery::words}});
}

Parameters<RecordQuery> audit_parameters() {
    return with_common_parameters(
        {{{"actor", "NAME", "What this account, token or Unix user has done"}, &RecordQuery::actor},
         {{"action", "ACTION", "Commands such as thaw, delete or 'queue delete'"}, &RecordQuery::action}});
}

Parameters<AskRuleReport> report_parameters() {
    const auto set_since = [](AskRuleReport& request, const ArgumentValues& values) {
        request.since = parse_duration(values.front());
    };
    const Argument lines = lines_argument(AskRuleReport().keys, 1000, "How many keys to name for each rule");
    return {{{"since", "DURATION", "How far to look back; by default 7d"}, set_since}, {lines, &AskRuleReport::keys}};
}

void describe(const StoppedMail& stopped, JsonFields& fields) {
    fields.add("messages", stopped.messages);
    fields.add("recipients", stopped.recipients);
    fields.add("freezes", stopped.freezes);
}

void describe(const KeyOfReport& key, JsonFields& fields) {
    fields.add("key", key.key);
    describe(key.stopped, fields);
    fields.add("first", key.first);
    fields.add("last", key.last);
}

void describe(const RuleOfReport& rule, JsonFields& fields) {
    fields.add("rule", rule.rule);
    fields.add("dry_run", rule.dry_run, "The figures are what it would have done");
    fields.add("action", rule.action, "Null if the rule is gone");
    describe(rule.stopped, fields);
    fields.add("keys", rule.keys);
    fields.add("frozen_keys", rule.frozen_keys);
    fields.add("capped_until", rule.capped_until, "While keys have the cap of a new rule with `earn`");
    fields.add("top", rule.top, "Frozen keys first, and then those with the most recipients");
}

void describe(const RuleReport& report, JsonFields& fields) {
    fields.set_name("Report");
    fields.add("since", report.since, "No earlier than the history goes back");
    fields.add("rules", report.rules);
    fields.add("coverage", report.coverage);
}

void describe(const OfNode<HistoryEvent>& of_node, JsonFields& fields) {
    const HistoryEvent& event = of_node.record;
    fields.set_name("Event");
    fields.add("time", event.time);
    fields.add("event", event.kind);
    fields.add("id", event.id);
    fields.add("queue_id", event.queue_id);
    fields.add("user", event.user);
    fields.add("sender", event.sender);
    fields.add("recipients", event.recipients);
    fields.add("subject", event.subject);
    fields.add("client", event.client);
    fields.add("rule", event.rule);
    fields.add("key", event.key);
    fields.add("reason", event.reason);
    fields.add("reply", event.reply);
    fields.add("by", event.by);
    fields.add("would", event.would, "Of a dry run: the rule's action, or `freeze`");
    fields.add("relay", event.relay, "The host that has given the final answer");
    fields.add("audit_id", null_if_empty(event.audit_id), "Of the operator's command");
    fields.add("node", null_if_empty(of_node.node), "Null without Redis");
}

void describe(const OfNode<AuditEntry>& of_node, JsonFields& fields) {
    const AuditEntry& entry = of_node.record;
    fields.set_name("AuditEntry");
    fields.add("time", entry.time);
    fields.add("actor", entry.actor.name);
    fields.add("via", OneOf{entry.actor.via, {"cli", "web", "token"}});
    fields.add("address", entry.actor.address);
    fields.add("action", entry.action);
    fields.add("target", entry.target);
    fields.add("result", entry.result);
    fields.add("audit_id", null_if_empty(entry.id),
               "It finds the command's mail in the history, and among deleted mail");
    fields.add("messages", entry.messages, "That the command has touched");
    fields.add("node", null_if_empty(of_node.node), "Null without Redis");
}

}  // namespace mailweir

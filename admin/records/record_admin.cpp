#include "admin/records/record_admin.hpp"

#include <sysexits.h>

#include "admin/json/coverage_json.hpp"
#include "common/control/call.hpp"
#include "history/history_writer.hpp"

namespace mailweir {
namespace {

// Returns a warning for each process whose events are being lost.
std::vector<std::string> flush_history(const StateDir& state) {
    std::set<std::string> warnings;
    for (const auto& [name, socket] :
         {std::pair{"milter", state.milter_control()}, {"delayq", state.delayq_control()}}) {
        try {
            ControlClient process(name, socket, std::chrono::seconds(3));
            if (const std::string trouble = call(process, FlushHistory()); !trouble.empty())
                warnings.insert("events are missing: " + trouble);
        } catch (const Failure& failure) {
            if (failure.exit_code() == EX_NOPERM) throw;
            if (failure.exit_code() != EX_UNAVAILABLE) warnings.insert(failure.what());
        }
    }
    return {warnings.begin(), warnings.end()};
}

template <class Record>
RecordPage<Record> read_records(const StateDir& state, const Path& path, const EventSlice& slice,
                                const std::function<bool(std::string_view)>& is_wanted) {
    const AsOwnerOf owner(state);
    if (!std::filesystem::exists(path)) return {};
    try {
        const EventFile::Found found = EventFile(path, Database::Sync::on_checkpoint).find(slice, is_wanted);
        RecordPage<Record> page{.next = found.next};
        for (const std::string& record : found.records) page.records.push_back(unpack<Record>(record));
        return page;
    } catch (const DamagedDatabase& damage) {
        throw Failure(EX_DATAERR, damage.what());
    }
}

}  // namespace

RecordPage<HistoryEvent> RecordAdmin::history(const std::string& who, const EventSlice& slice) const {
    try {
        const HistoryFilter filter(who, actor().scope);
        std::vector<std::string> warnings = slice.before == 0 ? flush_history(state()) : std::vector<std::string>();
        auto page = read_records<HistoryEvent>(state(), state().history(), slice,
                                               [&](std::string_view terms) { return filter.wants(terms); });
        page.warnings = std::move(warnings);
        return page;
    } catch (const BadValue& error) {
        throw Failure(EX_USAGE, error.what());
    }
}

// A scope sees what those have done whose own scope lies within it.
RecordPage<AuditEntry> RecordAdmin::audit(const EventSlice& slice) const {
    if (slice.before == 0) flush_history(state());  // which also drops what is too old
    return read_records<AuditEntry>(state(), state().audit(), slice, [&](std::string_view terms) {
        if (actor().scope.is_whole_site()) return true;
        const auto of_entry = unpack<Scope>(terms);
        return !of_entry.is_whole_site() && std::ranges::includes(actor().scope.domains, of_entry.domains);
    });
}

WithWarnings<RuleReport> RecordAdmin::report(const AskRuleReport& request) const {
    require_whole_site();
    std::vector<std::string> warnings = flush_history(state());
    ControlClient milter("milter", state().milter_control(), std::chrono::minutes(1));
    return {call(milter, request), std::move(warnings)};
}

Parameters<AskRuleReport> report_parameters() {
    const auto set_since = [](AskRuleReport& request, const ArgumentValues& values) {
        request.since = parse_duration(values.front());
    };
    Argument lines = lines_argument(AskRuleReport().keys, 1000);
    lines.help = "How many keys to name for each rule";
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

void describe(const HistoryEvent& event, JsonFields& fields) {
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
}

void describe(const AuditEntry& entry, JsonFields& fields) {
    fields.set_name("AuditEntry");
    fields.add("time", entry.time);
    fields.add("actor", entry.actor.name);
    fields.add("via", OneOf{entry.actor.via, {"cli", "web", "token"}});
    fields.add("address", entry.actor.address);
    fields.add("action", entry.action);
    fields.add("target", entry.target);
    fields.add("result", entry.result);
}

}  // namespace mailweir

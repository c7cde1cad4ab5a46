// The commands on the history and the audit of all nodes. Of this node's processes, only the report needs one.
#pragma once

#include "admin/admin.hpp"
#include "admin/records/record_merge.hpp"
#include "history/history_writer.hpp"

namespace mailweir {

// What the history of all nodes can tell.
struct HistoryReach {
    std::optional<HistoryState> least;  // of all nodes' settings; none if no process has answered
    std::vector<std::string> warnings;  // of events that are missing
};

class RecordAdmin : Admin {
public:
    explicit RecordAdmin(Admin admin) : Admin(std::move(admin)) {}

    // The query's scope is ignored. A first page has all that has happened until now.
    [[nodiscard]] RecordPage<HistoryEvent> history(const RecordQuery& query, const RecordSlice& slice) const;
    [[nodiscard]] RecordPage<AuditEntry> audit(RecordQuery query, const RecordSlice& slice) const;
    [[nodiscard]] WithWarnings<RuleReport> report(const AskRuleReport& request) const;

    // history() is these two, for a caller that searches several times.
    [[nodiscard]] HistoryReach flush() const;
    [[nodiscard]] RecordPage<HistoryEvent> written_history(RecordQuery query, const RecordSlice& slice) const;
};

Parameters<RecordQuery> history_parameters();
Parameters<RecordQuery> audit_parameters();
Parameters<AskRuleReport> report_parameters();
// Reads a time of RFC 3339. Throws BadValue.
TimePoint parse_time(const std::string& text);
// Reads such a time, a date in UTC, or a duration back from now. Throws BadValue.
TimePoint parse_time_or_age(const std::string& text);

void describe(const OfNode<HistoryEvent>& of_node, JsonFields& fields);
void describe(const RuleReport& report, JsonFields& fields);
void describe(const OfNode<AuditEntry>& of_node, JsonFields& fields);

}  // namespace mailweir

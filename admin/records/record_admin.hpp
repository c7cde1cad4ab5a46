// The commands on the history and the audit, which are this node's. Only the report needs a process.
#pragma once

#include "admin/admin.hpp"
#include "history/event_file.hpp"
#include "history/history_event.hpp"
#include "history/rule_report.hpp"

namespace mailweir {

template <class Record>
struct RecordPage {
    std::vector<Record> records;  // The newest comes first.
    std::int64_t next = 0;        // For EventSlice::before, or 0 at the end. A page may be short or empty before that.
    std::vector<std::string> warnings;
};

class RecordAdmin : Admin {
public:
    explicit RecordAdmin(Admin admin) : Admin(std::move(admin)) {}

    // `who` is as for HistoryFilter.
    [[nodiscard]] RecordPage<HistoryEvent> history(const std::string& who, const EventSlice& slice) const;
    [[nodiscard]] RecordPage<AuditEntry> audit(const EventSlice& slice) const;
    [[nodiscard]] WithWarnings<RuleReport> report(const AskRuleReport& request) const;
};

Parameters<AskRuleReport> report_parameters();

void describe(const HistoryEvent& event, JsonFields& fields);
void describe(const RuleReport& report, JsonFields& fields);
void describe(const AuditEntry& entry, JsonFields& fields);

}  // namespace mailweir

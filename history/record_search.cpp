#include "history/record_search.hpp"

#include "common/base/text.hpp"
#include "common/storage/record.hpp"
#include "history/audit_entry.hpp"

namespace mailweir {
namespace {

// A scope sees what those have done whose own scope lies within it.
bool wants_entry(const RecordQuery& query, const EventFile::Row& row) {
    if (!query.scope.is_whole_site()) {
        const auto of_entry = unpack<Scope>(row.terms);
        if (of_entry.is_whole_site() || !std::ranges::includes(query.scope.domains, of_entry.domains)) return false;
    }
    if (query.actor.empty() && query.action.empty() && query.audit_id.empty()) return true;
    const auto entry = unpack<AuditEntry>(row.record);
    return (query.actor.empty() || equal_ignoring_case(entry.actor.name, query.actor)) &&
           (query.audit_id.empty() || entry.id == query.audit_id) &&
           (query.action.empty() ||
            (' ' + entry.action + ' ').find(' ' + lower_case(query.action) + ' ') != std::string::npos);
}

Path path_of(RecordFile file, const StateDir& state) {
    if (file == RecordFile::audit) return state.audit();
    return file == RecordFile::history ? state.history() : state.passed_history();
}

}  // namespace

FoundRecords find_records(const StateDir& state, const FindRecords& request) {
    const RecordQuery& query = request.query;
    try {
        const HistoryFilter filter(query);
        const AsOwnerOf owner(state);
        const Path path = path_of(request.file, state);
        if (!std::filesystem::exists(path)) return {};
        return EventFile(path, Database::Sync::on_checkpoint)
            .find(request.slice, query.since, [&](const EventFile::Row& row) {
                if (query.until && row.time > *query.until) return false;
                return request.file == RecordFile::audit ? wants_entry(query, row) : filter.wants(row);
            });
    } catch (const BadValue& error) {
        throw Failure(EX_USAGE, error.what());
    } catch (const DamagedDatabase& damage) {
        throw Failure(EX_DATAERR, damage.what());
    }
}

}  // namespace mailweir

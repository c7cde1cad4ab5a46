#include "admin/sources/source_admin.hpp"

#include <algorithm>

#include "common/base/text.hpp"
#include "common/control/call.hpp"
#include "milter/session/status.hpp"
#include "sources/copy.hpp"

namespace mailweir {

std::vector<SourceStatus> SourceAdmin::sources() const {
    require_whole_site();
    ControlClient milter = milter_client();
    return call(milter, AskMilterStatus()).sources;
}

SourceTable SourceAdmin::source_table(const std::string& name) const {
    const std::vector<SourceStatus> all = sources();
    const auto source =
        std::ranges::find_if(all, [&](const SourceStatus& one) { return equal_ignoring_case(one.name, name); });
    if (source == all.end()) throw Failure(EX_USAGE, "the running milter has no source named " + in_quotes(name));
    const auto copy = load_source_copy(state().sources() / source->name);
    if (!copy) throw Failure(EX_NOINPUT, "source " + source->name + " has never been read: " + source->trouble);
    auto table = unpack<SourceTable>(copy->packed);
    table.bad_rows = source->first_bad_rows;
    return table;
}

SourceStatus SourceAdmin::refresh_source(const RefreshSource& request) const {
    // It may wait for a read that is under way, and a source's timeout is ten minutes at most.
    ControlClient milter("milter", state().milter_control(), std::chrono::minutes(21));
    require_whole_site();
    SourceStatus status;
    audited("source refresh", request.source, [&] {
        status = call(milter, request);
        return status.trouble.empty() ? "done" : "failed: " + status.trouble;
    });
    let_sidecar_follow();
    return status;
}

void describe(const BadRow& row, JsonFields& fields) {
    fields.add("row", row.number);
    fields.add("reason", row.reason);
}

void describe(const SourceStatus& source, JsonFields& fields) {
    fields.set_name("Source");
    fields.add("name", source.name);
    fields.add("kind", source.kind);
    fields.add("location", source.location);
    fields.add("state", OneOf{source.trouble.empty() ? "up" : "down", {"up", "down"}});
    fields.add("reason", source.trouble);
    fields.add("read_at", source.read_at);
    fields.add("rows", source.rows);
    fields.add("bad_rows", source.bad_rows);
    fields.add("first_bad_rows", source.first_bad_rows);
    fields.add("ignored_columns", source.ignored_columns);
    fields.add("empty_columns", source.empty_columns);
}

void for_each_json_row(const SourceTable& table, const std::function<void(const Json&)>& emit) {
    for (std::size_t i = 0; i < table.numbers.size(); ++i) {
        JsonFields fields;
        fields.add("row", table.numbers[i]);
        for (std::size_t column = 0; column < table.columns.size(); ++column)
            fields.add(table.columns[column].c_str(), table.row(i)[column]);
        const auto bad = std::ranges::find(table.bad_rows, table.numbers[i], &BadRow::number);
        fields.add("error", bad == table.bad_rows.end() ? std::nullopt : std::optional(bad->reason));
        emit(fields.take());
    }
}

}  // namespace mailweir

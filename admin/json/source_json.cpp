#include "admin/json/source_json.hpp"

#include <algorithm>

namespace mailweir {

Json json_of(const SourceStatus& source) {
    Json bad_rows = Json::array();
    for (const auto& [number, reason, key] : source.first_bad_rows)
        bad_rows.push_back({{"row", number}, {"reason", reason}});
    return {{"name", source.name},
            {"kind", boost::describe::enum_to_string(source.kind, "")},
            {"location", source.location},
            {"state", source.trouble.empty() ? "up" : "down"},
            {"reason", source.trouble},
            {"read_at", source.read_at ? Json(rfc3339(*source.read_at)) : Json()},
            {"rows", source.rows},
            {"bad_rows", source.bad_rows},
            {"first_bad_rows", bad_rows},
            {"ignored_columns", source.ignored_columns},
            {"empty_columns", source.empty_columns}};
}

void for_each_json_row(const SourceTable& table, const std::function<void(const Json&)>& emit) {
    for (std::size_t i = 0; i < table.numbers.size(); ++i) {
        Json object{{"row", table.numbers[i]}};
        for (std::size_t column = 0; column < table.columns.size(); ++column)
            object[table.columns[column]] = table.row(i)[column];
        const auto bad = std::ranges::find(table.bad_rows, table.numbers[i], &BadRow::number);
        object["error"] = bad == table.bad_rows.end() ? Json() : Json(bad->reason);
        emit(object);
    }
}

}  // namespace mailweir

// The commands on sources, which need the milter.
#pragma once

#include "admin/admin.hpp"
#include "sources/status.hpp"

namespace mailweir {

class SourceAdmin : Admin {
public:
    explicit SourceAdmin(Admin admin) : Admin(std::move(admin)) {}

    [[nodiscard]] std::vector<SourceStatus> sources() const;
    // Returns the rows as they were last read well, with those that the rules cannot use.
    [[nodiscard]] SourceTable source_table(const std::string& name) const;
    // Returns when the read has ended, and the sidecar knows of it.
    SourceStatus refresh_source(const RefreshSource& request) const;
};

void describe(const SourceStatus& source, JsonFields& fields);
// Each row has the table's own columns as its fields.
void for_each_json_row(const SourceTable& table, const std::function<void(const Json&)>& emit);

}  // namespace mailweir

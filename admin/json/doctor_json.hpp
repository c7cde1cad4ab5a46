// The JSON form of doctor's findings.
#pragma once

#include "admin/json/json.hpp"
#include "mta/base/findings.hpp"

namespace mailweir {

inline void describe(const Finding& finding, JsonFields& fields) {
    fields.add("check", finding.check);
    fields.add("status", finding.status_name());
    fields.add("detail", finding.detail);
    fields.add("mend", finding.mend);
}

}  // namespace mailweir

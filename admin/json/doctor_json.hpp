// The JSON form of doctor's findings.
#pragma once

#include "common/base/json.hpp"
#include "mta/base/findings.hpp"

namespace mailweir {

inline void describe(const Finding& finding, JsonFields& fields) {
    fields.set_name("DoctorFinding");
    fields.add("check", finding.check);
    fields.add("status", finding.status_name());
    fields.add("detail", finding.detail);
    fields.add("mend", finding.mend);
}

}  // namespace mailweir

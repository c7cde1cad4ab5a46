#pragma once

#include "admin/json/json.hpp"
#include "monitor/diagnosis.hpp"

namespace mailweir {

// What only a process that is down could tell is null.
Json status_json(const StatusReport& survey, const Diagnosis& diagnosis);

}  // namespace mailweir

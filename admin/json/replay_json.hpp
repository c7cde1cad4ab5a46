// The JSON form of a replay's report. Its field names are part of the documented interface.
#pragma once

#include "admin/json/json.hpp"
#include "replay/run/report.hpp"

namespace mailweir::replay {

// Passes `emit` one object about the logs, and then one for each rule, followed by one for each of that rule's keys.
// They are passed one at a time because there may be very many keys.
void for_each_json_object(const Report& report, const std::function<void(const Json&)>& emit);

}  // namespace mailweir::replay

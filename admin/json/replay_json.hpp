// The JSON form of the report of `mailweir replay`, which is a series of objects told apart by their "type".
#pragma once

#include <functional>

#include "common/base/json.hpp"
#include "replay/run/report.hpp"
#include "replay/suggest/suggest.hpp"

namespace mailweir::replay {

// Passes `emit` one object about the logs, and then one for each rule, followed by one for each of that rule's keys.
// They are passed one at a time because there may be very many keys.
void for_each_json_object(const Report& report, const std::function<void(const Json&)>& emit);

void describe(const Suggestion& suggestion, JsonFields& fields);

// Adds the schemas of all these objects to the components of the API's description.
void add_schemas(Json& components);

}  // namespace mailweir::replay

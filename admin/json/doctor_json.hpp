// The JSON form of what `mailweir doctor` finds.
#pragma once

#include "admin/json/json.hpp"
#include "mta/base/findings.hpp"

namespace mailweir {

Json json_of(const Finding& finding);

}  // namespace mailweir

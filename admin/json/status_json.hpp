// The JSON form of the system's status. Every top-level field is always present. One that only a process which is down
// could have told is null.
#pragma once

#include "admin/admin_service.hpp"
#include "admin/json/json.hpp"

namespace mailweir {

Json json_of(const SystemStatus& status);

}  // namespace mailweir

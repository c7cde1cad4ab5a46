// The JSON forms of the results of checking and reloading the config.
#pragma once

#include "admin/admin_service.hpp"
#include "admin/json/json.hpp"

namespace mailweir {

Json json_of(const RuleDescription& rule);
Json json_of(const ReloadResult& result);

}  // namespace mailweir

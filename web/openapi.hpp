// The API's description is made from its routes, their arguments and their described answers. docs/openapi.json is a
// copy of it, which a test holds to what `mailweir web --openapi` prints.
#pragma once

#include "common/base/json.hpp"

namespace mailweir {

Json openapi_document();

}  // namespace mailweir

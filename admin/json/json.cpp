#include "admin/json/json.hpp"

namespace mailweir {

std::string json_text(const Json& value) {
    return value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace mailweir

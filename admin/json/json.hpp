#pragma once

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace mailweir {

using Json = nlohmann::ordered_json;

// One object a line, in ASCII so that it is harmless on a terminal. Invalid UTF-8 is shown as U+FFFD.
inline void print_json(const Json& object) {
    fmt::print("{}\n", object.dump(-1, ' ', true, Json::error_handler_t::replace));
}

}  // namespace mailweir

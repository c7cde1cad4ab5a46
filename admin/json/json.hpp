// The JSON type of the admin layer. The other headers in this folder turn each result into it, so that every front end
// has the same fields. Those fields are documented in docs/commands.md: one may be added, but none renamed or removed.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

namespace mailweir {

using Json = nlohmann::ordered_json;

// Writes the value on one line, in ASCII so that it is harmless on a terminal. Invalid UTF-8 becomes U+FFFD.
std::string json_text(const Json& value);

}  // namespace mailweir

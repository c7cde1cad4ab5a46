// The keys that a config may have are listed in keys.toml, from which the reference is made too. So the program accepts
// no key that the manual lacks.
#pragma once

#include <string_view>
#include <vector>

namespace mailweir {

// The table is named as in keys.toml, such as "queue" or "rule.earn".
std::vector<std::string_view> keys_of(std::string_view table);
// Returns the keys that go before the first table, and the names of the tables.
std::vector<std::string_view> keys_of_file();

}  // namespace mailweir

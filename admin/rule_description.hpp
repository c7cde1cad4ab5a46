#pragma once

#include "common/base/file.hpp"

namespace mailweir {

// `mailweir check`: reads the config, and prints each rule in plain words.
void check_config(const Path& file, bool json);

}  // namespace mailweir

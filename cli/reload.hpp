#pragma once

#include "common/base/file.hpp"

namespace mailweir {

// `mailweir reload`: has both processes read the config again, and tells what that did to held mail.
void reload_config(const Path& file, bool json);

}  // namespace mailweir

#pragma once

#include "common/base/file.hpp"

namespace mailweir {

enum class StatusFormat : std::uint8_t { text, json, nagios };

// `mailweir status`. Returns the exit code.
int show_status(const Path& config_file, StatusFormat format);

}  // namespace mailweir

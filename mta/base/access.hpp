#pragma once

#include <string>

#include "common/base/file.hpp"

namespace mailweir {

// Whether that user, with its groups, may connect to the socket. The kernel is asked, so it takes root.
bool may_connect(const std::string& user, const Path& socket);

}  // namespace mailweir

// Tests the permissions of a Unix socket as another user, so that doctor can tell whether Postfix can reach the milter,
// and whether any local user can.
#pragma once

#include <string>

#include "common/base/file.hpp"

namespace mailweir {

// Whether that user, with its groups, may connect to the socket. The kernel is asked, so it takes root.
bool may_connect(const std::string& user, const Path& socket);

}  // namespace mailweir

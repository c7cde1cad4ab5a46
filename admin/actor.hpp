// Finds out who gives a command on the command line.
#pragma once

#include "history/audit_entry.hpp"

namespace mailweir {

// The user who runs this process, or who has run sudo.
Actor actor_of_this_process();

}  // namespace mailweir

// The MTA helper is the only part of mailweir that runs as root. systemd starts it for each connection to a socket that
// only mailweir's user can open. It answers one ChangeMtaQueue with the MTA's own commands, and ends.
//
// It does not read mailweir's config or state, and it tells nothing of a message but its queue IDs, its time and
// whether it is held. Only IDs that the MTA itself has just listed reach a command.
#pragma once

#include "common/base/file.hpp"

namespace mailweir {

// Reads the request from standard input, and writes the reply to standard output. `mta_config` is as for doctor.
void answer_as_mta_helper(const Path& mta_config);

}  // namespace mailweir

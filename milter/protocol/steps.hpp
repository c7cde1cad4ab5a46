// The steps of the milter protocol that a connection has. They are agreed when it opens, and cannot change after.
#pragma once

#include "limiter/rules/needs.hpp"

namespace mailweir {

// As libmilter's SMFIP_ flags.
unsigned long steps_for(const Needs& needs, bool on_unix_socket);

// All the needs that a connection with these steps can meet.
Needs needs_met_by(unsigned long steps);

}  // namespace mailweir

// The milter and the MTA agree on the steps of the protocol when a connection opens, and cannot change them later.
// These functions translate between the rules' Needs and those steps.
#pragma once

#include "limiter/rules/needs.hpp"

namespace mailweir {

// Returns libmilter's SMFIP_ flags.
unsigned long steps_for(const Needs& needs, bool on_unix_socket);

// All the needs that a connection with these steps can meet.
Needs needs_met_by(unsigned long steps);

}  // namespace mailweir

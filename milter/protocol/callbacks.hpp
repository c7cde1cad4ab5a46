// This registers libmilter's callbacks. They run on libmilter's threads, pass each step of a message to a Transaction
// and its answer back to the MTA, and turn an exception into a tempfail.
#pragma once

#include "milter/session/transaction.hpp"

namespace mailweir {

// Call this once in a process. The services must live until drain_callbacks() has returned.
void register_callbacks(const MilterServices& services, bool on_unix_socket);

// Gives the messages under way up to two seconds to end. Afterwards every callback tempfails.
void drain_callbacks();

}  // namespace mailweir

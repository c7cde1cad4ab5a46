// libmilter's callbacks. They translate to and from a Transaction, and let no exception out.
#pragma once

#include "milter/session/transaction.hpp"

namespace mailweir {

// Once in a process. The facilities must live until drain_callbacks() has returned.
void register_callbacks(const MilterServices& services, bool on_unix_socket);

// Lets the messages under way end, for a short while. Afterwards every callback tempfails.
void drain_callbacks();

}  // namespace mailweir

// This reads the config's [notify] table and the templates that it names. Errors are thrown as in table.hpp.
#pragma once

#include "config/table.hpp"
#include "notify/notifier.hpp"

namespace mailweir {

NotifySettings read_notify(const Table& file);

}  // namespace mailweir

#pragma once

#include "config/table.hpp"
#include "notify/notifier.hpp"

namespace mailweir {

// The file's [notify], with its templates.
NotifySettings read_notify(const Table& file);

}  // namespace mailweir

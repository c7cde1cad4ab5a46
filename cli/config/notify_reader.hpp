#pragma once

#include "cli/config/table.hpp"
#include "delayq/notice/notifier.hpp"

namespace mailweir {

// The file's [notify], with its templates.
NotifySettings read_notify(const Table& file);

}  // namespace mailweir

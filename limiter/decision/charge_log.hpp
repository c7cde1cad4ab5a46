#pragma once

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// The store's debug log: a line for each counter that the message was charged to.
void log_charges(std::string_view queue_id, const std::vector<Receipt>& receipts);

}  // namespace mailweir

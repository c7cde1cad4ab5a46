// This writes the `store` module's debug log of charges.
#pragma once

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// Logs one line for each counter that the message was charged to.
void log_charges(std::string_view queue_id, const std::vector<Receipt>& receipts);

}  // namespace mailweir

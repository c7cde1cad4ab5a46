// Prints the report of `mailweir replay` as text on standard output.
#pragma once

#include "replay/run/report.hpp"

namespace mailweir::replay {

// Lists at most `top` keys for each rule.
void print_report(const Report& report, std::size_t top);

}  // namespace mailweir::replay

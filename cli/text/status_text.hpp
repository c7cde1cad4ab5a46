// Prints the result of `mailweir status` on standard output, for a person or for a monitoring system.
#pragma once

#include "admin/site/site_admin.hpp"

namespace mailweir {

void print_nodes(const std::vector<NodeHealth>& nodes);
void print_status(const SystemStatus& status);
// Prints the one line of a Nagios plugin, with the size of the queue as its performance data.
void print_nagios_status(const SystemStatus& status);

}  // namespace mailweir

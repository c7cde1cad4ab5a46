#pragma once

#include "monitor/status_report.hpp"

namespace mailweir {

// In Prometheus's text format. A process that is down has mailweir_up at 0, and no other metric.
std::string metrics_text(const StatusReport& report);

}  // namespace mailweir

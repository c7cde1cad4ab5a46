// Turns a StatusReport into the page that Prometheus reads. Every metric's name, labels and help text are defined in
// metrics.cpp. Dashboards and alerts depend on them, so they must not be renamed.
#pragma once

#include "monitor/status_report.hpp"

namespace mailweir {

// Returns Prometheus's text format. For a process that is down, mailweir_up is 0 and its other metrics are left out.
std::string metrics_text(const StatusReport& report);

}  // namespace mailweir

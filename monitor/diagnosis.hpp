// Judges from a StatusReport whether mailweir is healthy. `mailweir status` and /healthz both use this, so that they
// always agree on a node.
#pragma once

#include "monitor/status_report.hpp"

namespace mailweir {

// "Down" means that a process is not running, or that mail is being tempfailed for want of the counter store. Any other
// problem is "degraded". The values are also the exit codes of a Nagios plugin.
enum class Health : std::uint8_t { ok, degraded, down };
BOOST_DESCRIBE_ENUM(Health, ok, degraded, down)

struct Diagnosis {
    static Diagnosis of(const StatusReport& report);

    // Returns one line, such as "ok" or "degraded: relay bulk is down". It never has an address, a path or a server's
    // reply in it, since anyone may read /healthz.
    [[nodiscard]] std::string summary() const;

    Health health = Health::ok;  // The worst that any of the problems makes it.
    std::vector<std::string> problems;
    std::vector<std::string> notes;    // What an operator should know of, but is below its threshold.
    std::vector<std::string> effects;  // What it means for mail that a process is down.
};

}  // namespace mailweir

// The one judgement of health that `status` and /healthz share.
#pragma once

#include "monitor/status_report.hpp"

namespace mailweir {

enum class Health : std::uint8_t { ok, degraded, down };
BOOST_DESCRIBE_ENUM(Health, ok, degraded, down)

struct Diagnosis {
    static Diagnosis of(const StatusReport& report);

    // "ok", or "degraded: relay bulk is down". It has no address, path or reply, since anyone may read /healthz.
    [[nodiscard]] std::string summary() const;

    Health health = Health::ok;
    std::vector<std::string> problems;
};

}  // namespace mailweir

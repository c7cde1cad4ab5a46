// Doctor's checks on the mail that has really gone round the rules: what the milter has seen leave under none, and what
// aliases have forwarded behind its back.
#pragma once

#include "config/config.hpp"
#include "mta/base/findings.hpp"

namespace mailweir {

// It says nothing if the milter is not running.
void examine_coverage(const Config& config, Findings& findings);

}  // namespace mailweir

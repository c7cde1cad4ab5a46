// `mailweir doctor`: looks for what can go wrong between mailweir and its MTA, and says how to mend it.
#pragma once

#include "cli/config/config.hpp"
#include "cli/mta/findings.hpp"

namespace mailweir {

// The MTA's config is Postfix's folder or Sendmail's .cf file; "" for the installed one's. Throws Failure, EX_CONFIG,
// if there is a problem.
void run_doctor(const Path& config_file, const Path& mta_config, bool json);

void examine_postfix(const Path& folder, const Config& config, Findings& findings);
void examine_sendmail(const Path& cf_file, const Config& config, Findings& findings);

}  // namespace mailweir

// `mailweir doctor`: looks for what can go wrong between mailweir and its MTA, and says how to mend it.
#pragma once

#include "config/config.hpp"
#include "mta/base/findings.hpp"

namespace mailweir {

// The MTA's config is Postfix's folder or Sendmail's .cf file; "" for the installed one's. Throws Failure, EX_CONFIG,
// if there is a problem. Unless `test_recipient` is empty, that address is sent a message by way of a hold.
void run_doctor(const Path& config_file, const Path& mta_config, const std::string& test_recipient, bool json);

void examine_sendmail(const Path& cf_file, const Config& config, Findings& findings);

}  // namespace mailweir

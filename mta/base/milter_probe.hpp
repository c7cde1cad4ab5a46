// Checks a milter that runs before mailweir, for doctor. No MTA shows mailweir what an earlier milter has done to the
// sender or the recipients, so a hold would lose such a change. A milter has to declare the changes that it may make
// when a connection opens, and that declaration is what is read here.
#pragma once

#include "common/net/endpoint.hpp"
#include "mta/base/findings.hpp"

namespace mailweir {

// Adds a warning if the milter wants to change senders or recipients, or cannot be asked. It only opens the milter
// protocol, as the MTA does for each client, and sends no mail. It blocks for a few seconds at most.
void check_earlier_milter(const std::string& name, const Endpoint& address, Findings& findings);

}  // namespace mailweir

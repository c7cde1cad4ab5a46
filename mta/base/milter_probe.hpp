// Asks another milter which changes it wants to be allowed to make. No MTA shows mailweir what an earlier milter has
// done to the envelope, so a hold would lose it.
#pragma once

#include "common/net/endpoint.hpp"
#include "mta/base/findings.hpp"

namespace mailweir {

// Adds a warning if the milter wants to change senders or recipients, or cannot be asked. It only opens the milter
// protocol, as the MTA does for each client, and sends no mail. It blocks for a few seconds at most.
void check_earlier_milter(const std::string& name, const Endpoint& address, Findings& findings);

}  // namespace mailweir

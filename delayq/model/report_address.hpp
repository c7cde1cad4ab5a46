// A report quotes a message's headers, and anybody who can log in can choose any envelope sender. So a report on a
// login's mail must not go to an address that the login may have forged.
#pragma once

#include "limiter/model/key.hpp"
#include "spool/envelope.hpp"

namespace mailweir {

// Returns the sender if the mail has no login or the sender is the login's own. Otherwise it returns the login's
// address, or "" if the login has none.
std::string report_address(const Envelope& envelope, const AddressOptions& options);

}  // namespace mailweir

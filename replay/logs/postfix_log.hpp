// This reads Postfix's log lines into Arrivals. A message that no smtpd or pickup took in, such as a bounce, passes no
// milter and is left out.
#pragma once

#include "replay/logs/arrivals.hpp"

namespace mailweir::replay {

// Returns false if the line is of a kind that matters, but is malformed.
bool read_postfix_line(const LogLine& line, Arrivals& arrivals);

}  // namespace mailweir::replay

// What Postfix's lines say of a message. One that no smtpd or pickup took in, such as a bounce, passes no milter.
#pragma once

#include "replay/logs/arrivals.hpp"

namespace mailweir::replay {

// False if the line is of a kind that matters, but malformed.
bool read_postfix_line(const LogLine& line, Arrivals& arrivals);

}  // namespace mailweir::replay

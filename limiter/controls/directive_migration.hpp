// Version 0.1 stored a directive's key as it is, and later versions store the text of a KeyPattern. A sender may have
// chosen an address such as "*@example.org", which must not turn into a pattern. So directives that come from a place
// that version 0.1 may have written pass through migrated(), and all other code knows one spelling.
#pragma once

#include <vector>

#include "limiter/controls/directives.hpp"

namespace mailweir {

// A directive that has today's spelling stays as it is.
Directive migrated(Directive directive);
std::vector<Directive> migrated(std::vector<Directive> directives);

}  // namespace mailweir

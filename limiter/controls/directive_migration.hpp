// Directives that were stored by an earlier version are brought into today's form as they are read, so all other code
// knows one form.
#pragma once

#include <vector>

#include "limiter/controls/directives.hpp"

namespace mailweir {

// Unpack this type in place of Directive. Version 0.2 kept an override's limits on values and on outcomes in members of
// their own, which its Codec adds to `limits`.
struct StoredDirective {
    Directive directive;
};

template <>
struct Codec<StoredDirective> {
    static StoredDirective read(PackReader& in);
};

// Version 0.1 stored a directive's key as it is, and later versions store the text of a KeyPattern. A sender may have
// chosen an address such as "*@example.org", which must not turn into a pattern. So call this for directives from a
// place that version 0.1 may have written. One that has today's spelling stays as it is.
Directive migrated(Directive directive);

}  // namespace mailweir

// A node's own copy of the directives, which outlives a crash and an emptied Redis. The milter writes it, and the
// sidecar reads it to know what is frozen.
//
// The file is the line "mailweir directives 1", a Checksum, and the list in MessagePack. It is replaced as a whole.
#pragma once

#include <vector>

#include "common/base/file.hpp"
#include "limiter/controls/directives.hpp"

namespace mailweir {

// None if there is no file. Damage throws Failure, since to go on could release what is frozen.
std::vector<Directive> load_directives(const Path& path);

void save_directives(const Path& path, const std::vector<Directive>& directives);

}  // namespace mailweir

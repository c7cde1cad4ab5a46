// Each node keeps its directives in a file, so that they survive a crash and an emptied Redis. The milter writes it,
// and the sidecar reads it to know what is frozen.
//
// The file is the line "mailweir directives 1", a Checksum, and the list in MessagePack. It is replaced as a whole.
#pragma once

#include <vector>

#include "common/base/file.hpp"
#include "limiter/controls/directives.hpp"

namespace mailweir {

// Returns none if there is no file. A damaged file throws Failure, since going on could release frozen mail.
std::vector<Directive> load_directives(const Path& path);

void save_directives(const Path& path, const std::vector<Directive>& directives);

}  // namespace mailweir

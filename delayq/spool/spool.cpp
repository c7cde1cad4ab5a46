#include "delayq/spool/spool.hpp"

namespace mailweir {

Spool::Spool(Path root) : root_(std::move(root)) {
    make_directory(root_);
    for (const Path& directory : directories()) make_directory(directory);
}

}  // namespace mailweir

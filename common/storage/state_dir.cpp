#include "common/storage/state_dir.hpp"

#include <fcntl.h>

#include <fmt/format.h>

#include "common/base/failure.hpp"

namespace mailweir {

File StateDir::lock_for(std::string_view process) const {
    make_directory(root_);
    File lock(root_ / fmt::format("{}.lock", process), O_RDWR | O_CREAT);
    if (!lock.try_lock())
        throw Failure(EX_TEMPFAIL,
                      fmt::format("another {} is already running with state_dir {}", process, root_.native()));
    return lock;
}

}  // namespace mailweir

#include "delayq/scheduler/freeze_watch.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "limiter/controls/directive_file.hpp"

namespace mailweir {

void FreezeWatch::refresh() {
    read_if_replaced();
    if (exchange_) exchange_();
}

void FreezeWatch::read_if_replaced() {
    struct stat status{};
    if (last_read_ && ::fstat(last_read_.get(), &status) == 0 && status.st_nlink > 0) return;
    Descriptor current(::open(file_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!current && errno == ENOENT) return;

    directives_.merge(load_directives(file_));
    last_read_ = std::move(current);
}

}  // namespace mailweir

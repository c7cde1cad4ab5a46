#include "delayq/freeze_watch.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "limiter/directive_file.hpp"

namespace mailweir {

void FreezeWatch::refresh() {
    struct stat status{};
    if (last_read_ && ::fstat(last_read_.get(), &status) == 0 && status.st_nlink > 0) return;
    Descriptor current(::open(file_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!current && errno == ENOENT) return;

    auto directives = std::make_unique<Directives>();
    directives->merge(load_directives(file_));
    directives_ = std::move(directives);
    last_read_ = std::move(current);
    changed_ = true;
}

}  // namespace mailweir

// Which keys are frozen, from the file that the milter keeps. So they stay frozen while the milter is down.
#pragma once

#include <memory>

#include "common/file.hpp"
#include "limiter/directives.hpp"

namespace mailweir {

class FreezeWatch {
public:
    explicit FreezeWatch(Path file) : file_(std::move(file)) { refresh(); }

    // Reads the file again if it has been replaced. Throws as load_directives() does.
    void refresh();
    // Whether it has, since the last call.
    bool take_change() { return std::exchange(changed_, false); }

    [[nodiscard]] const Directives& directives() const { return *directives_; }

private:
    Path file_;
    Descriptor last_read_;  // while it is open, no other file can have its inode
    bool changed_ = false;
    std::unique_ptr<Directives> directives_ = std::make_unique<Directives>();
};

}  // namespace mailweir

// DirectiveSaver loads this node's directives from their file, and writes the file again at each change.
#pragma once

#include <memory>
#include <mutex>

#include "common/base/file.hpp"
#include "limiter/controls/directives.hpp"

namespace mailweir {

// Every method may be called from any thread.
class DirectiveSaver {
public:
    explicit DirectiveSaver(Path file);

    // A change that cannot be saved throws, but is in force all the same.
    [[nodiscard]] const std::shared_ptr<Directives>& directives() const { return directives_; }

    // Does nothing unless a change has yet to be saved.
    void save();

private:
    Path file_;
    std::mutex mutex_;
    std::uint64_t saved_edition_ = 0;
    std::shared_ptr<Directives> directives_ = std::make_shared<Directives>([this] { save(); });
};

}  // namespace mailweir

// DirectiveSaver loads this node's directives from their file, and adds each change to the file.
#pragma once

#include <memory>
#include <mutex>

#include "limiter/controls/directive_file.hpp"

namespace mailweir {

// Every method may be called from any thread.
class DirectiveSaver {
public:
    explicit DirectiveSaver(const Path& file);

    // A change that cannot be saved throws, but is in force all the same.
    [[nodiscard]] const std::shared_ptr<Directives>& directives() const { return directives_; }

    // Does nothing unless a change has yet to be saved.
    void save();

private:
    DirectiveWriter writer_;
    std::mutex mutex_;
    std::uint64_t saved_edition_ = 0;
    std::shared_ptr<Directives> directives_ = std::make_shared<Directives>([this] { save(); });
};

}  // namespace mailweir

// DirectoryWatch learns from inotify which files come and go in some directories. Its constructor throws
// std::system_error.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.hpp"

namespace mailweir {

class DirectoryWatch {
public:
    // The events are inotify(7)'s.
    DirectoryWatch(const std::vector<Path>& directories, std::uint32_t events);

    // Returns the files' names since the last call, without waiting. Returns nothing if the kernel has dropped events;
    // the caller must then list the directories.
    [[nodiscard]] std::optional<std::vector<std::string>> take() const;
    // Readable when there is something to take.
    [[nodiscard]] int descriptor() const { return inotify_.get(); }

private:
    Descriptor inotify_;
};

}  // namespace mailweir

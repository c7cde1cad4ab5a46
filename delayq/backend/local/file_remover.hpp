// The FileRemover unlinks a file at once, but leaves it to another thread to free its blocks. Freeing them takes long
// for a large file and can wait for the disk, which the sidecar's loop must not.
#pragma once

#include <atomic>

#include "common/base/file.hpp"
#include "common/net/event_loop.hpp"

namespace mailweir {

class FileRemover {
public:
    FileRemover() { closer_.start(); }

    void remove(const Path& file);

private:
    std::atomic<unsigned> unclosed_ = 0;
    EventLoop closer_{Log("delayq")};
};

}  // namespace mailweir

// The FileRemover unlinks a file at once, but leaves it to another thread to free its blocks. Freeing them takes long
// for a large file and can wait for the disk, which the sidecar's loop must not.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "common/base/file.hpp"
#include "common/net/event_loop.hpp"

namespace mailweir {

class FileRemover {
public:
    FileRemover() { closer_.start(); }

    void remove(const Path& file);

private:
    void close_all();

    std::atomic<std::size_t> unclosed_ = 0;
    std::mutex mutex_;
    std::vector<Descriptor> to_close_;
    EventLoop closer_{Log("delayq")};
};

}  // namespace mailweir

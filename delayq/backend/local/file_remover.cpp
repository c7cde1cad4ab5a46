#include "delayq/backend/local/file_remover.hpp"

#include <fcntl.h>

namespace mailweir {

// The blocks are freed by whoever closes the last descriptor. To wake a thread costs more than to free a small file, so
// it closes several at a time.
void FileRemover::remove(const Path& file) {
    constexpr std::size_t max_unclosed = 64;
    Descriptor last(unclosed_ < max_unclosed ? ::open(file.c_str(), O_PATH | O_CLOEXEC) : -1);
    std::filesystem::remove(file);
    if (!last) return;
    ++unclosed_;
    const std::scoped_lock lock(mutex_);
    to_close_.push_back(std::move(last));
    if (to_close_.size() == 1)
        closer_.post([this] { closer_.set_alarm(std::chrono::milliseconds(5), [this] { close_all(); }); });
}

void FileRemover::close_all() {
    std::unique_lock lock(mutex_);
    std::vector<Descriptor> batch = std::exchange(to_close_, {});
    lock.unlock();
    for (; !batch.empty(); --unclosed_) batch.pop_back();
}

}  // namespace mailweir

#include "spool/shared_sync.hpp"

#include <stdexcept>

namespace mailweir {

void SharedSync::run() {
    std::unique_lock lock(mutex_);
    if (!next_) next_ = std::make_shared<Round>();
    const std::shared_ptr<Round> round = next_;
    round_done_.wait(lock, [&] { return round->done || !under_way_; });
    if (!round->done) {
        next_.reset();
        under_way_ = true;
        lock.unlock();
        try {
            sync_();
        } catch (const std::exception& error) {
            round->failure = error.what();
        }
        lock.lock();
        under_way_ = false;
        round->done = true;
        round_done_.notify_all();
    }
    if (round->failure) throw std::runtime_error(*round->failure);
}

}  // namespace mailweir

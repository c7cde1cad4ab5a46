// SharedSync is a group commit: threads that need the same thing synced at about the same time share one sync.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

namespace mailweir {

class SharedSync {
public:
    explicit SharedSync(std::function<void()> sync) : sync_(std::move(sync)) {}

    // Returns after a sync that began after the call, or throws if that failed. A sync that is already under way will
    // not do, since it may have missed the caller's change.
    void run();

private:
    struct Round {
        bool done = false;
        std::optional<std::string> failure;  // only the text, since threads must not share one exception object
    };

    std::function<void()> sync_;
    std::mutex mutex_;
    std::condition_variable round_done_;
    bool under_way_ = false;
    std::shared_ptr<Round> next_;
};

}  // namespace mailweir

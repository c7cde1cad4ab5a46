// Lets threads that need the same thing synced share one sync.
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

    // Returns after a sync that began after the call, or throws if that failed. One that is under way will not do: it
    // may have passed the caller's change by.
    void run();

private:
    struct Round {
        bool done = false;
        std::optional<std::string> failure;  // not the exception, which threads would share
    };

    std::function<void()> sync_;
    std::mutex mutex_;
    std::condition_variable round_done_;
    bool under_way_ = false;
    std::shared_ptr<Round> next_;
};

}  // namespace mailweir

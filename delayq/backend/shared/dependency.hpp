// Redis or the object store. After one failure nothing waits for it again, until a probe gets through. Each change is
// logged once.
#pragma once

#include <functional>
#include <mutex>

#include "common/base/availability.hpp"
#include "common/base/log.hpp"
#include "common/redis/protocol.hpp"
#include "delayq/scheduler/message_store.hpp"

namespace mailweir {

// Every method may be called from any thread.
class Dependency {
public:
    explicit Dependency(std::string name) : name_(std::move(name)) {}

    // Throws SharedQueueDown if it is down.
    void require() const {
        if (const Availability now = availability(); !now.is_up()) throw SharedQueueDown(now.trouble);
    }

    // Takes it to be down from now on.
    [[noreturn]] void fail(const std::string& trouble) {
        note(trouble);
        throw SharedQueueDown(trouble);
    }

    // For Redis, where any error is an outage.
    template <class Work>
    auto use(Work work) {
        require();
        try {
            return work();
        } catch (const RedisError& error) {
            fail(error.what());
        }
    }

    // Does the work even while it is down, and is up or down by the result. Returns which.
    bool probe(const std::function<void()>& work) {
        std::string trouble;
        try {
            work();
        } catch (const std::exception& error) {
            trouble = error.what();
        }
        note(trouble);
        return trouble.empty();
    }

    [[nodiscard]] Availability availability() const {
        const std::scoped_lock lock(mutex_);
        return availability_;
    }

private:
    void note(const std::string& trouble) {
        const std::scoped_lock lock(mutex_);
        if (!availability_.note(trouble, system_now())) return;
        if (trouble.empty())
            Log("delayq").info("shared_up", {{"part", name_}});
        else
            Log("delayq").warning("shared_down", {{"part", name_}, {"reason", trouble}, {"effect", "held mail waits"}});
    }

    std::string name_;
    mutable std::mutex mutex_;
    Availability availability_{.since = system_now()};
};

}  // namespace mailweir

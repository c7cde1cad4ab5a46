// A thread that runs timers and socket events one at a time. This header keeps Asio out of its users.
#pragma once

#include <functional>
#include <memory>

#include "common/base/log.hpp"
#include "common/base/time.hpp"

namespace boost::asio {
class io_context;
}

namespace mailweir {

class EventLoop {
public:
    // An exception that escapes a task is logged there, and the loop goes on.
    explicit EventLoop(Log log);
    EventLoop(const EventLoop&) = delete;
    EventLoop& operator=(const EventLoop&) = delete;
    ~EventLoop();

    void start();
    // Returns once no task runs. Call it before destroying what the tasks use.
    void stop();

    // From any thread.
    void post(std::function<void()> task);

    // From another thread, while the loop runs. Returns, or throws, when the task has.
    void run_there(const std::function<void()>& task);
    // The loop has one alarm: this replaces the last.
    void set_alarm(Duration delay, std::function<void()> task);
    void every(Duration interval, std::function<void()> task);
    void whenever_readable(int descriptor, std::function<void()> task);

    boost::asio::io_context& context();

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace mailweir

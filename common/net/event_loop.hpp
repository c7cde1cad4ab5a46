// An EventLoop is a thread that runs timers, socket events and posted tasks one at a time, so a task that blocks delays
// all the others. Its users need not include Asio, which is slow to compile.
#pragma once

#include <functional>
#include <future>
#include <memory>

#include "common/base/log.hpp"
#include "common/base/time.hpp"

namespace boost::asio {
class io_context;
}

namespace mailweir {

class EventLoop {
public:
    // An exception that escapes a task is written to this log, and the loop goes on.
    explicit EventLoop(Log log);
    EventLoop(const EventLoop&) = delete;
    EventLoop& operator=(const EventLoop&) = delete;
    ~EventLoop();

    void start();
    // Returns once no task runs. Call it before destroying what the tasks use.
    void stop();

    // May be called from any thread.
    void post(std::function<void()> task);
    // The same for a task that makes the packed reply to a request. The future also has what the task throws.
    std::future<std::string> post_for_reply(std::function<std::string()> task);

    // Runs the task on the loop, waits for it, and rethrows what it throws. Call it only from another thread, and only
    // while the loop runs.
    void run_and_wait(const std::function<void()>& task);
    // The loop has only one alarm, so this cancels the previous one.
    void set_alarm(Duration delay, std::function<void()> task);
    void every(Duration interval, std::function<void()> task);
    void whenever_readable(int descriptor, std::function<void()> task);

    boost::asio::io_context& context();

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace mailweir

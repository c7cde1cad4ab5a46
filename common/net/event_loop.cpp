#include "common/net/event_loop.hpp"

#include <unistd.h>

#include <future>
#include <thread>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace mailweir {
namespace {

namespace asio = boost::asio;
using SharedTask = std::shared_ptr<const std::function<void()>>;

// Both functions start the next wait before they run the task, so that a task that throws still recurs.
void repeat_on_timer(const std::shared_ptr<asio::steady_timer>& timer, Duration interval, const SharedTask& task) {
    timer->expires_after(interval);
    timer->async_wait([=](boost::system::error_code error) {
        if (error) return;
        repeat_on_timer(timer, interval, task);
        (*task)();
    });
}

void repeat_on_input(const std::shared_ptr<asio::posix::stream_descriptor>& source, const SharedTask& task) {
    source->async_wait(asio::posix::descriptor_base::wait_read, [=](boost::system::error_code error) {
        if (error) return;
        repeat_on_input(source, task);
        (*task)();
    });
}

}  // namespace

struct EventLoop::Parts {
    explicit Parts(Log loop_log) : log(std::move(loop_log)) {}

    Log log;
    asio::io_context context{1};
    asio::steady_timer alarm{context};
    std::thread thread;
};

EventLoop::EventLoop(Log log) : parts_(std::make_unique<Parts>(std::move(log))) {}

EventLoop::~EventLoop() {
    stop();
}

void EventLoop::start() {
    parts_->thread = std::thread([this] {
        const auto work = asio::make_work_guard(parts_->context);
        while (!parts_->context.stopped()) {
            try {
                parts_->context.run();
            } catch (const std::exception& error) {
                parts_->log.error("error", {{"reason", error.what()}});
            }
        }
    });
}

void EventLoop::stop() {
    parts_->context.stop();
    if (parts_->thread.joinable()) parts_->thread.join();
}

void EventLoop::post(std::function<void()> task) {
    asio::post(parts_->context, std::move(task));
}

std::future<std::string> EventLoop::post_for_reply(std::function<std::string()> task) {
    std::packaged_task<std::string()> packaged(std::move(task));
    std::future<std::string> reply = packaged.get_future();
    asio::post(parts_->context, [job = std::move(packaged)]() mutable { job(); });
    return reply;
}

void EventLoop::run_and_wait(const std::function<void()>& task) {
    std::packaged_task<void()> packaged(task);
    std::future<void> done = packaged.get_future();
    asio::post(parts_->context, [job = std::move(packaged)]() mutable { job(); });
    done.get();
}

void EventLoop::set_alarm(Duration delay, std::function<void()> task) {
    parts_->alarm.expires_after(delay);
    parts_->alarm.async_wait([task = std::move(task)](boost::system::error_code error) {
        if (!error) task();
    });
}

void EventLoop::every(Duration interval, std::function<void()> task) {
    repeat_on_timer(std::make_shared<asio::steady_timer>(parts_->context), interval,
                    std::make_shared<std::function<void()>>(std::move(task)));
}

void EventLoop::whenever_readable(int descriptor, std::function<void()> task) {
    repeat_on_input(std::make_shared<asio::posix::stream_descriptor>(parts_->context, ::dup(descriptor)),
                    std::make_shared<std::function<void()>>(std::move(task)));
}

asio::io_context& EventLoop::context() {
    return parts_->context;
}

}  // namespace mailweir

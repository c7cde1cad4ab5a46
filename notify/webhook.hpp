// Posts notices to a URL, oldest first. Each waits in a file of its own until it is taken, or is a day old.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "common/net/event_loop.hpp"
#include "common/net/http.hpp"

namespace mailweir {

// Every method may be called from any thread.
class Webhook {
public:
    Webhook(Path directory, Log log);
    Webhook(const Webhook&) = delete;
    Webhook& operator=(const Webhook&) = delete;
    ~Webhook();

    // While it is empty, nothing is posted.
    void set_url(std::string url);
    // It is durable when this returns.
    void queue(std::string_view json);

private:
    void post_waiting();
    // Returns what went wrong, or "".
    std::string post(const Path& file);

    Path directory_;
    Log log_;
    std::atomic<bool> stopping_ = false;
    // These belong to the loop.
    std::string url_;
    std::string trouble_;
    Duration wait_{};
    HttpClient http_{std::chrono::seconds(10), [this] { return !stopping_; }};
    EventLoop loop_{log_};
};

}  // namespace mailweir

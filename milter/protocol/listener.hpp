// A Listener opens the milter's socket and runs libmilter's main loop on a thread of its own, working around
// libmilter's handling of signals, sockets and stopping.
//
// SIGHUP, SIGTERM and SIGINT must be blocked in every thread and taken with sigwaitinfo(): this file replaces
// sigwait().
#pragma once

#include <atomic>
#include <optional>
#include <thread>

#include "common/base/log.hpp"
#include "common/net/endpoint.hpp"

namespace mailweir {

struct ListenerSettings {
    Endpoint socket{.path = "/var/spool/postfix/mailweir/milter"};
    unsigned socket_mode = 0660;
    std::optional<std::string> socket_group;  // by default postfix, if we may give the socket to it
    bool operator==(const ListenerSettings&) const = default;
};

class Listener {
public:
    // The callbacks must be registered. Throws Failure. Should libmilter give up later, the process gets SIGTERM.
    Listener(const ListenerSettings& settings, const Log& log);
    Listener(const Listener&) = delete;
    Listener& operator=(const Listener&) = delete;
    ~Listener();

    [[nodiscard]] bool has_failed() const { return failed_; }

private:
    Descriptor socket_;  // a duplicate of libmilter's descriptor
    std::atomic<bool> stopping_ = false;
    std::atomic<bool> failed_ = false;
    std::thread thread_;
};

}  // namespace mailweir

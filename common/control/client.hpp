// A control socket is the Unix socket on which the milter or the sidecar takes requests from the other and from the
// command line. This is its client, which blocks and is for one thread at a time. It connects on first use, and again
// after a failure.
#pragma once

#include <string>
#include <string_view>

#include "common/base/file.hpp"
#include "common/base/time.hpp"

namespace mailweir {

class ControlPeer {
public:
    ControlPeer() = default;
    ControlPeer(const ControlPeer&) = delete;
    ControlPeer& operator=(const ControlPeer&) = delete;
    virtual ~ControlPeer() = default;

    // Sends one request and returns the record of the reply. Throws Failure: the peer's own, EX_UNAVAILABLE if it is
    // not running, EX_NOPERM if we may not connect, or EX_TEMPFAIL if it does not answer. A request is never sent
    // twice.
    virtual std::string exchange(std::string_view name, std::string_view record) = 0;
};

class ControlClient final : public ControlPeer {
public:
    // The peer is "milter" or "delayq", for error messages. A request may take the whole timeout. But with a
    // patience, it is given up once the peer has not answered even a ping for that long.
    ControlClient(std::string peer, Path socket, Duration timeout, std::optional<Duration> patience = {})
        : peer_(std::move(peer)), path_(std::move(socket)), timeout_(timeout), patience_(patience) {}

    std::string exchange(std::string_view name, std::string_view record) override;

private:
    void connect();
    void send(std::string_view bytes);
    void wait_while_alive(Duration patience);
    void receive(void* bytes, std::size_t length);
    [[noreturn]] void give_up();

    std::string peer_;
    Path path_;
    Duration timeout_;
    std::optional<Duration> patience_;
    Descriptor socket_;
};

}  // namespace mailweir

// An AsyncControlClient makes requests on a control socket without blocking the event loop that it lives on. Requests
// are sent one after another, in the order of the calls, and are answered in that order.
#pragma once

#include <memory>

#include "common/base/failure.hpp"
#include "common/base/file.hpp"
#include "common/net/event_loop.hpp"

namespace mailweir {

class AsyncControlPeer {
public:
    // The failure, if there is one, is the peer's own, EX_UNAVAILABLE if it is not running, or EX_TEMPFAIL if it does
    // not answer. In the last case it may have carried out the request, or may yet do so.
    using OnReply = std::function<void(std::string_view record, const Failure* failure)>;

    AsyncControlPeer() = default;
    AsyncControlPeer(const AsyncControlPeer&) = delete;
    AsyncControlPeer& operator=(const AsyncControlPeer&) = delete;
    virtual ~AsyncControlPeer() = default;

    // `on_reply` is called once, possibly before this returns, and must not throw.
    virtual void send(std::string_view name, std::string_view record, OnReply on_reply) = 0;
};

class AsyncControlClient final : public AsyncControlPeer {
public:
    // The peer is "milter" or "delayq", for error messages. When a request times out, those behind it fail with it.
    AsyncControlClient(EventLoop& loop, std::string peer, Path socket, Duration timeout);

    void send(std::string_view name, std::string_view record, OnReply on_reply) override;

private:
    class Connection;
    std::shared_ptr<Connection> connection_;
};

}  // namespace mailweir

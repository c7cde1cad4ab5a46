#include "common/control/async_client.hpp"

#include <deque>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <fmt/format.h>

#include "common/control/frame.hpp"
#include "common/net/stream.hpp"

namespace mailweir {

class AsyncControlClient::Connection : public std::enable_shared_from_this<Connection> {
public:
    Connection(EventLoop& loop, std::string peer, Path socket, Duration timeout)
        : loop_(loop), peer_(std::move(peer)), path_(std::move(socket)), timeout_(timeout) {}

    void enqueue(std::string frame, OnReply on_reply) {
        requests_.push_back({std::move(frame), std::move(on_reply)});
        if (!std::exchange(running_, true))
            boost::asio::co_spawn(loop_.context(), run(shared_from_this()), boost::asio::detached);
    }

private:
    struct Request {
        std::string frame;
        OnReply on_reply;
    };

    Task<void> run(std::shared_ptr<Connection> /*keep_alive*/) {
        while (!requests_.empty()) {
            try {
                co_await transmit(requests_.front().frame);
                const std::string reply = co_await receive();
                answer_first(reply);
            } catch (const NobodyListens&) {
                fail_all({EX_UNAVAILABLE,
                          fmt::format("mailweir {} is not running: nothing listens on {}", peer_, path_.native())});
            } catch (const StreamError&) {
                fail_all({EX_TEMPFAIL, fmt::format("mailweir {} did not answer on {}", peer_, path_.native())});
            }
        }
        running_ = false;
    }

    Task<void> transmit(const std::string& frame) {
        if (stream_) {
            try {
                stream_->expire_in(timeout_);
                co_await stream_->send(frame);
                co_return;
            } catch (const StreamError&) {
                // The peer has been restarted since the last request. It has not seen this one whole.
                stream_.reset();
            }
        }
        stream_.emplace(loop_.context().get_executor(), peer_);
        const Endpoint address{.path = path_};
        co_await stream_->connect(address, timeout_);
        stream_->expire_in(timeout_);
        co_await stream_->send(frame);
    }

    Task<std::string> receive() {
        FrameLength length{};
        std::string bytes;
        while (bytes.size() < length.size()) bytes += co_await stream_->receive();
        std::copy_n(bytes.begin(), length.size(), length.begin());
        if (length_of(length) == 0 || length_of(length) > max_frame_length) throw StreamError("a bad frame");
        while (bytes.size() < length.size() + length_of(length)) bytes += co_await stream_->receive();
        stream_->expire_never();
        co_return bytes.substr(length.size());
    }

    void answer_first(std::string_view reply) {
        const OnReply on_reply = std::move(requests_.front().on_reply);
        requests_.pop_front();
        if (reply.front() == EX_OK) return on_reply(reply.substr(1), nullptr);
        const Failure failure(reply.front(), std::string(reply.substr(1)));
        on_reply("", &failure);
    }

    void fail_all(const Failure& failure) {
        stream_.reset();
        for (const Request& request : std::exchange(requests_, {})) request.on_reply("", &failure);
    }

    EventLoop& loop_;
    std::string peer_;
    Path path_;
    Duration timeout_;
    std::optional<Stream> stream_;
    std::deque<Request> requests_;
    bool running_ = false;
};

AsyncControlClient::AsyncControlClient(EventLoop& loop, std::string peer, Path socket, Duration timeout)
    : connection_(std::make_shared<Connection>(loop, std::move(peer), std::move(socket), timeout)) {}

void AsyncControlClient::send(std::string_view name, std::string_view record, OnReply on_reply) {
    connection_->enqueue(request_frame(name, record), std::move(on_reply));
}

}  // namespace mailweir

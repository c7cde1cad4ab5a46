#include "delayq/smtp/channel.hpp"

#include <array>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <fmt/format.h>

#include "common/units.hpp"

namespace mailweir {
namespace {

namespace asio = boost::asio;
using AnyProtocol = asio::generic::stream_protocol;
using boost::system::error_code;
constexpr auto with_error = asio::as_tuple(asio::use_awaitable);

}  // namespace

struct Channel::Socket {
    explicit Socket(const asio::any_io_executor& executor) : stream(executor), timer(executor) {}

    AnyProtocol::socket stream;
    asio::steady_timer timer;
    bool timed_out = false;
};

// Closes the socket if it lives longer than the timeout, which ends whatever waits on the socket.
class Channel::Deadline {
public:
    Deadline(const std::shared_ptr<Socket>& socket, Duration timeout) : socket_(socket), timeout_(timeout) {
        socket->timed_out = false;
        socket->timer.expires_after(timeout);
        socket->timer.async_wait([socket](error_code error) {
            if (error || socket->timer.expiry() > asio::steady_timer::clock_type::now()) return;
            socket->timed_out = true;
            socket->stream.close(error);
        });
    }
    Deadline(const Deadline&) = delete;
    Deadline& operator=(const Deadline&) = delete;
    ~Deadline() = default;

    // Stops the clock, and throws if the operation failed.
    void check(error_code error, std::string_view what) const {
        socket_->timer.expires_at(asio::steady_timer::time_point::max());
        if (!error) return;
        if (socket_->timed_out) throw SmtpError(fmt::format("{}: timed out after {}", what, format_duration(timeout_)));
        throw SmtpError(
            fmt::format("{}: {}", what, error == asio::error::eof ? "the connection was closed" : error.message()));
    }

private:
    std::shared_ptr<Socket> socket_;
    Duration timeout_;
};

Channel::Channel(const asio::any_io_executor& executor) : socket_(std::make_shared<Socket>(executor)) {}

Channel::~Channel() {
    error_code ignored;
    socket_->stream.close(ignored);
}

Task<void> Channel::connect(Endpoint endpoint, Duration timeout) {
    const std::string what = "cannot connect to " + endpoint.text();
    std::vector<AnyProtocol::endpoint> addresses;
    if (endpoint.is_unix()) {
        addresses.emplace_back(asio::local::stream_protocol::endpoint(endpoint.path.native()));
    } else {
        asio::ip::tcp::resolver resolver(socket_->stream.get_executor());
        const std::string port = std::to_string(endpoint.port);
        const auto [error, found] =
            co_await resolver.async_resolve(endpoint.host, port, asio::ip::resolver_base::numeric_service, with_error);
        if (error) throw SmtpError(what + ": " + error.message());
        for (const auto& entry : found) addresses.emplace_back(entry.endpoint());
    }
    for (const AnyProtocol::endpoint& address : addresses) {
        const Deadline deadline(socket_, timeout);
        error_code ignored;
        socket_->stream.close(ignored);
        const auto [error] = co_await socket_->stream.async_connect(address, with_error);
        if (error && &address != &addresses.back()) continue;
        deadline.check(error, what);
        if (!endpoint.is_unix()) socket_->stream.set_option(asio::ip::tcp::no_delay(true), ignored);
        break;
    }
}

Task<void> Channel::send(std::string bytes, Duration timeout) {
    const Deadline deadline(socket_, timeout);
    const auto [error, sent] = co_await asio::async_write(socket_->stream, asio::buffer(bytes), with_error);
    deadline.check(error, "cannot send to the relay");
}

Task<Reply> Channel::receive(Duration timeout) {
    std::optional<Reply> reply = parser_.next();
    if (reply) co_return std::move(*reply);
    const Deadline deadline(socket_, timeout);
    std::array<char, 4096> buffer{};
    while (!reply) {
        const auto [error, got] = co_await socket_->stream.async_read_some(asio::buffer(buffer), with_error);
        parser_.feed({buffer.data(), got});
        reply = parser_.next();
        if (error || reply) deadline.check(error, "no reply from the relay");
    }
    co_return std::move(*reply);
}

void Channel::send_farewell(std::string_view bytes) {
    error_code ignored;
    socket_->stream.non_blocking(true, ignored);
    socket_->stream.write_some(asio::buffer(bytes), ignored);
}

}  // namespace mailweir

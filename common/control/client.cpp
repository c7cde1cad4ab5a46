#include "common/control/client.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/control/frame.hpp"
#include "common/net/endpoint.hpp"

namespace mailweir {

std::string ControlClient::exchange(std::string_view name, std::string_view record) {
    // An idle connection is readable only when the peer has closed it.
    pollfd idle{.fd = socket_.get(), .events = POLLIN};
    if (!socket_ || ::poll(&idle, 1, 0) != 0) connect();
    send(request_frame(name, record));
    if (patience_) wait_while_alive(*patience_);

    FrameLength length{};
    receive(length.data(), length.size());
    if (length_of(length) == 0 || length_of(length) > max_frame_length) give_up();
    std::string reply(length_of(length), '\0');
    receive(reply.data(), reply.size());
    if (reply.front() != EX_OK) throw Failure(reply.front(), reply.substr(1));
    return reply.substr(1);
}

void ControlClient::connect() {
    socket_ = Descriptor();
    socket_ = connect_unix(path_, timeout_);
    if (socket_) return;
    const int error = errno;
    if (error == EACCES)
        throw Failure(
            EX_NOPERM,
            fmt::format("no permission for {}: run this as root, or as the user that runs mailweir", path_.native()));
    if (error == ENOENT || error == ECONNREFUSED)
        throw Failure(EX_UNAVAILABLE,
                      fmt::format("mailweir {} is not running: nothing listens on {}", peer_, path_.native()));
    throw Failure(EX_TEMPFAIL,
                  fmt::format("cannot connect to {}: {}", path_.native(), std::generic_category().message(error)));
}

void ControlClient::send(std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t sent = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR) continue;
        if (sent <= 0) give_up();
        bytes.remove_prefix(static_cast<std::size_t>(sent));
    }
}

void ControlClient::wait_while_alive(Duration patience) {
    constexpr std::chrono::milliseconds between_pings(250);
    const auto deadline = std::chrono::steady_clock::now() + timeout_;
    pollfd reply{.fd = socket_.get(), .events = POLLIN};
    while (::poll(&reply, 1, between_pings.count()) <= 0) {
        if (std::chrono::steady_clock::now() >= deadline) give_up();
        try {
            ControlClient(peer_, path_, patience - between_pings).exchange(ping_request, "");
        } catch (const Failure&) {
            give_up();
        }
    }
}

void ControlClient::receive(void* bytes, std::size_t length) {
    for (std::size_t filled = 0; filled < length;) {
        const ssize_t got = ::recv(socket_.get(), static_cast<char*>(bytes) + filled, length - filled, 0);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) give_up();
        filled += static_cast<std::size_t>(got);
    }
}

void ControlClient::give_up() {
    socket_ = Descriptor();
    throw Failure(EX_TEMPFAIL, fmt::format("mailweir {} did not answer on {}", peer_, path_.native()));
}

}  // namespace mailweir

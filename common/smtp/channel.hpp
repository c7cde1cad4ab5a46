// A Channel is the SMTP client's connection to a relay: it sends bytes and receives parsed replies, each within a
// timeout. All failures are thrown as StreamError.
#pragma once

#include "common/net/stream.hpp"
#include "common/smtp/reply.hpp"

namespace mailweir {

class Channel {
public:
    explicit Channel(const boost::asio::any_io_executor& executor) : stream_(executor, "the relay") {}

    Task<void> connect(Endpoint endpoint, Duration timeout) { return stream_.connect(std::move(endpoint), timeout); }
    Task<void> start_tls(std::string host, TlsTrust trust, Duration timeout);
    Task<void> send(std::string bytes, Duration timeout);
    // The timeout is for the whole reply, however slowly its bytes come.
    Task<Reply> receive(Duration timeout);
    // Whether more has been read than the replies that were asked for.
    [[nodiscard]] bool has_input() const { return parser_.has_input(); }
    void send_without_waiting(std::string_view bytes) { stream_.send_without_waiting(bytes); }

private:
    Stream stream_;
    ReplyParser parser_;
};

}  // namespace mailweir

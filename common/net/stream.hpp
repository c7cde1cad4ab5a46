// A Stream is an asynchronous client connection over TCP or a Unix socket, with or without TLS. Use it only on its
// executor's thread. All failures are thrown as StreamError.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include <boost/asio/awaitable.hpp>

#include "common/net/endpoint.hpp"
#include "common/net/tls.hpp"

namespace mailweir {

class DirectStream;

template <class Result>
using Task = boost::asio::awaitable<Result>;

// One send() and one receive() may be under way together.
class Stream {
public:
    // The peer, such as "the relay", is for error messages.
    Stream(const boost::asio::any_io_executor& executor, std::string peer);
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream();

    // The timeout is for each of the host's addresses.
    Task<void> connect(Endpoint endpoint, Duration timeout);
    // The server's certificate must be for this name or address.
    Task<void> start_tls(std::string host, TlsTrust trust, Duration timeout);

    // Closes the stream after that long, which ends whatever waits on it.
    void expire_in(Duration timeout);
    void expire_never();
    void close();

    Task<void> send(std::string bytes);
    // Returns at least one byte. The view is valid until the next call.
    Task<std::string_view> receive();
    // Sends as much as can be sent without waiting, and ignores errors. It is for a last word such as QUIT.
    void send_without_waiting(std::string_view bytes);

    // Hands the connection over, and leaves this stream closed. The peer must have no reply under way.
    std::unique_ptr<DirectStream> detach();

private:
    struct Socket;
    std::shared_ptr<Socket> socket_;  // a handler can outlive the stream
    std::string peer_;
};

}  // namespace mailweir

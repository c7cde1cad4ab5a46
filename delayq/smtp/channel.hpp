// A connection that sends bytes and receives replies, each within a deadline. All failures are SmtpError.
#pragma once

#include <memory>
#include <utility>

#include <boost/asio/awaitable.hpp>

#include "common/endpoint.hpp"
#include "delayq/smtp/reply.hpp"

namespace mailweir {

template <class Result>
using Task = boost::asio::awaitable<Result>;

class Channel {
public:
    explicit Channel(const boost::asio::any_io_executor& executor);
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel();

    Task<void> connect(Endpoint endpoint, Duration timeout);
    Task<void> send(std::string bytes, Duration timeout);
    // The deadline is for the whole reply, however it trickles in.
    Task<Reply> receive(Duration timeout);
    // Sends what can be sent without waiting.
    void send_farewell(std::string_view bytes);

private:
    struct Socket;
    class Deadline;

    std::shared_ptr<Socket> socket_;  // a deadline's handler can outlive the channel
    ReplyParser parser_;
};

}  // namespace mailweir

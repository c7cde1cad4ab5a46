#include "common/smtp/channel.hpp"

namespace mailweir {

Task<void> Channel::start_tls(std::string host, TlsTrust trust, Duration timeout) {
    // An attacker could have injected these bytes, and they would pass for a reply that came under TLS.
    if (has_input()) throw StreamError("the relay sends more in the clear after its answer to STARTTLS");
    return stream_.start_tls(std::move(host), std::move(trust), timeout);
}

Task<void> Channel::send(std::string bytes, Duration timeout) {
    stream_.expire_in(timeout);
    co_await stream_.send(std::move(bytes));
    stream_.expire_never();
}

Task<Reply> Channel::receive(Duration timeout) {
    std::optional<Reply> reply = parser_.next();
    if (reply) co_return std::move(*reply);
    stream_.expire_in(timeout);
    while (!reply) {
        parser_.feed(co_await stream_.receive());
        reply = parser_.next();
    }
    stream_.expire_never();
    co_return std::move(*reply);
}

}  // namespace mailweir

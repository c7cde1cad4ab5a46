#include "common/smtp/probe.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include "common/base/failure.hpp"
#include "common/smtp/client.hpp"

namespace mailweir {
namespace {

constexpr Duration probe_timeout = std::chrono::seconds(10);

std::string trouble_with(boost::asio::io_context& context, Task<void> task) {
    std::string trouble;
    boost::asio::co_spawn(context, std::move(task), [&](const std::exception_ptr& failure) {
        context.stop();
        try {
            if (failure) std::rethrow_exception(failure);
        } catch (const std::exception& error) {
            trouble = error.what();
        }
    });
    context.run();
    return trouble;
}

Task<void> converse(Stream& stream, Endpoint address, std::string request, std::size_t length, std::string& answer) {
    co_await stream.connect(std::move(address), probe_timeout);
    stream.expire_in(probe_timeout);
    co_await stream.send(std::move(request));
    while (answer.size() < length) answer += co_await stream.receive();
}

Task<void> submit(SmtpClient& client, Outgoing outgoing) {
    co_await client.open();
    const TransactionResult result = co_await client.deliver(std::move(outgoing));
    client.quit();
    if (result.recipients.front().fate != TransactionResult::Fate::delivered)
        throw StreamError(result.recipients.front().reason.text);
}

}  // namespace

std::string connection_trouble(const Endpoint& address) {
    boost::asio::io_context context;
    Channel channel(context.get_executor());
    return trouble_with(context, channel.connect(address, probe_timeout));
}

std::string relay_trouble(Relay relay) {
    boost::asio::io_context context;
    relay.timeout = std::min(relay.timeout, probe_timeout);
    SmtpClient client(context.get_executor(), std::move(relay));
    std::string trouble = trouble_with(context, client.open());
    if (trouble.empty()) client.quit();
    return trouble;
}

std::string exchange_once(const Endpoint& address, std::string request, std::size_t length, std::string_view farewell) {
    boost::asio::io_context context;
    Stream stream(context.get_executor(), "it");
    std::string answer;
    const std::string trouble = trouble_with(context, converse(stream, address, std::move(request), length, answer));
    if (!trouble.empty()) throw StreamError(trouble);
    stream.send_without_waiting(farewell);
    return answer;
}

void send_once(Relay relay, std::string sender, std::string recipient, std::string content) {
    boost::asio::io_context context;
    relay.timeout = probe_timeout;
    SmtpClient client(context.get_executor(), std::move(relay));
    Outgoing outgoing;
    outgoing.sender = std::move(sender);
    outgoing.recipients.emplace_back().mailbox = std::move(recipient);
    outgoing.text = std::move(content);
    const std::string trouble = trouble_with(context, submit(client, std::move(outgoing)));
    if (!trouble.empty()) throw StreamError(trouble);
}

}  // namespace mailweir

#include "delayq/relay_probe.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include "delayq/smtp/client.hpp"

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

}  // namespace mailweir

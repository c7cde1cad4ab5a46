#include "common/control/server.hpp"

#include <sys/stat.h>

#include <utility>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "common/base/failure.hpp"
#include "common/control/frame.hpp"

namespace mailweir {
namespace {

namespace asio = boost::asio;
using Local = asio::local::stream_protocol;

struct AllHandlers {
    ControlHandlers quick;
    SlowControlHandlers slow;
};
using SharedHandlers = std::shared_ptr<const AllHandlers>;

std::future<std::string> start_answer(const AllHandlers& handlers, std::string_view request) {
    std::promise<std::string> answer;
    try {
        if (!request.starts_with(control_version_prefix)) refuse_request("it is in another version of the protocol");
        request.remove_prefix(control_version_prefix.size());
        const std::string_view name = request.substr(0, request.find('\n'));
        const std::string_view record = request.substr(name.size() + 1);
        if (const auto slow = handlers.slow.find(name); slow != handlers.slow.end()) return slow->second(record);
        const auto handler = handlers.quick.find(name);
        if (handler == handlers.quick.end()) refuse_request("its name is unknown");
        answer.set_value(handler->second(record));
    } catch (...) {
        answer.set_exception(std::current_exception());
    }
    return answer.get_future();
}

std::string control_reply(std::future<std::string>& answer) {
    try {
        return char{EX_OK} + answer.get();
    } catch (const Failure& failure) {
        return static_cast<char>(failure.exit_code()) + std::string(failure.what());
    } catch (const std::exception& error) {
        return char{EX_SOFTWARE} + std::string(error.what());
    }
}

// Ends with an exception when the client hangs up, which is normal and is ignored.
asio::awaitable<void> answer_client(Local::socket socket, SharedHandlers handlers) {
    for (;;) {
        FrameLength length{};
        co_await asio::async_read(socket, asio::buffer(length), asio::use_awaitable);
        if (length_of(length) > max_frame_length) co_return;
        std::string request(length_of(length), '\0');
        co_await asio::async_read(socket, asio::buffer(request), asio::use_awaitable);
        std::future<std::string> answer = start_answer(*handlers, request);
        // This polls, so that no other thread has a hold on the connection or the loop.
        while (answer.wait_for(Duration()) != std::future_status::ready) {
            asio::steady_timer pause(socket.get_executor(), std::chrono::milliseconds(1));
            co_await pause.async_wait(asio::use_awaitable);
        }
        const std::string reply = framed(control_reply(answer));
        co_await asio::async_write(socket, asio::buffer(reply), asio::use_awaitable);
    }
}

asio::awaitable<void> accept_clients(Local::acceptor acceptor, SharedHandlers handlers) {
    asio::steady_timer pause(acceptor.get_executor());
    for (;;) {
        auto [error, socket] = co_await acceptor.async_accept(asio::as_tuple(asio::use_awaitable));
        if (!error) {
            asio::co_spawn(acceptor.get_executor(), answer_client(std::move(socket), handlers), asio::detached);
            continue;
        }
        pause.expires_after(std::chrono::milliseconds(100));  // out of descriptors, most likely
        co_await pause.async_wait(asio::use_awaitable);
    }
}

}  // namespace

void refuse_request(std::string_view why) {
    throw Failure(EX_PROTOCOL, "the running mailweir does not understand this request (" + std::string(why) +
                                   "): restart all its processes");
}

void serve_control(EventLoop& loop, const Path& socket, ControlHandlers handlers, SlowControlHandlers slow) {
    std::filesystem::remove(socket);
    Local::acceptor acceptor(loop.context(), Local());
    acceptor.bind(socket.native());
    // Nobody can connect before listen(), so the mode is never too wide.
    if (::chmod(socket.c_str(), 0600) != 0) throw_errno("set the mode of", socket.native());
    acceptor.listen();
    handlers.emplace(ping_request, [](std::string_view) { return std::string(); });
    const auto all = std::make_shared<AllHandlers>(AllHandlers{std::move(handlers), std::move(slow)});
    asio::co_spawn(loop.context(), accept_clients(std::move(acceptor), all), asio::detached);
}

}  // namespace mailweir

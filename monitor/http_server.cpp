#include "monitor/http_server.hpp"

#include <list>
#include <utility>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <fmt/format.h>

#include "common/base/failure.hpp"

namespace mailweir {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;

// Clients are limited because the process needs its file descriptors for mail. At the limit the oldest client is
// dropped, so that idle connections cannot lock Prometheus out.
constexpr std::size_t max_http_clients = 32;

http::response<http::string_body> http_response(const http::request<http::empty_body>& request,
                                                const HttpServer::Handler& handler) {
    const std::string_view target = request.target();
    const bool only_reads = request.method() == http::verb::get || request.method() == http::verb::head;
    HttpResponse answer = only_reads ? handler(target.substr(0, target.find('?'))) : HttpResponse{405, "use GET\n"};
    http::response<http::string_body> response;
    response.result(answer.status);
    response.set(http::field::content_type, answer.content_type);
    response.set(http::field::allow, "GET, HEAD");
    response.keep_alive(false);
    response.content_length(answer.body.size());
    if (request.method() != http::verb::head) response.body() = std::move(answer.body);
    return response;
}

}  // namespace

class HttpServer::Acceptor {
public:
    Acceptor(asio::io_context& context, const Tcp::endpoint& address, Handler handler)
        : socket_(context, address), handler_(std::move(handler)) {}

    static asio::awaitable<void> accept_clients(std::shared_ptr<Acceptor> self) {
        asio::steady_timer pause(self->socket_.get_executor());
        while (self->socket_.is_open()) {
            auto [error, socket] = co_await self->socket_.async_accept(asio::as_tuple(asio::use_awaitable));
            if (!error) {
                asio::co_spawn(pause.get_executor(), answer(self, self->admit(std::move(socket))), asio::detached);
                continue;
            }
            pause.expires_after(std::chrono::milliseconds(100));  // out of descriptors, most likely
            co_await pause.async_wait(asio::use_awaitable);
        }
    }

    void close() {
        boost::system::error_code ignored;
        socket_.close(ignored);
        while (!clients_.empty()) drop_oldest();
    }

private:
    // If the client hangs up or does not speak HTTP, this ends with an exception, which is ignored.
    static asio::awaitable<void> answer(std::shared_ptr<Acceptor> self, std::shared_ptr<Tcp::socket> client) {
        boost::beast::flat_buffer buffer;
        http::request_parser<http::empty_body> parser;  // it takes 8 kB of headers at most
        co_await http::async_read_header(*client, buffer, parser, asio::use_awaitable);
        const auto response = http_response(parser.get(), self->handler_);
        co_await http::async_write(*client, response, asio::use_awaitable);
    }

    std::shared_ptr<Tcp::socket> admit(Tcp::socket socket) {
        clients_.remove_if([](const auto& client) { return client.expired(); });
        if (clients_.size() == max_http_clients) drop_oldest();
        auto client = std::make_shared<Tcp::socket>(std::move(socket));
        clients_.push_back(client);
        return client;
    }

    void drop_oldest() {
        boost::system::error_code ignored;
        if (const auto client = clients_.front().lock()) client->close(ignored);
        clients_.pop_front();
    }

    Tcp::acceptor socket_;
    Handler handler_;
    std::list<std::weak_ptr<Tcp::socket>> clients_;
};

HttpServer::HttpServer(EventLoop& loop, const Endpoint& address, Handler handler) {
    try {
        const Tcp::endpoint endpoint(asio::ip::make_address(address.host), address.port);
        acceptor_ = std::make_shared<Acceptor>(loop.context(), endpoint, std::move(handler));
    } catch (const boost::system::system_error& error) {
        throw StreamError(fmt::format("cannot listen on {}: {}", address.text(), error.code().message()));
    }
    asio::co_spawn(loop.context(), Acceptor::accept_clients(acceptor_), asio::detached);
}

HttpServer::~HttpServer() {
    acceptor_->close();
}

}  // namespace mailweir

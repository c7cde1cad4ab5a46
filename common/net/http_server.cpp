#include "common/net/http_server.hpp"

#include <list>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/net/event_loop.hpp"

namespace mailweir {
// Named, because HttpServer::Service has members of these types.
namespace http_server {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using Parser = http::request_parser<http::string_body>;

constexpr std::uint32_t max_header_size = 16U << 10U;
constexpr std::uint64_t max_body_size = 64U << 10U;
constexpr std::chrono::seconds time_for_request(10);
constexpr std::chrono::seconds time_for_response(30);
constexpr std::chrono::seconds time_to_linger(2);

struct Client {
    explicit Client(Tcp::socket accepted) : socket(std::move(accepted)), timer(socket.get_executor()) {}

    void close() {
        boost::system::error_code ignored;
        socket.close(ignored);
    }

    asio::awaitable<void> receive() {
        std::array<char, 4096> block{};
        const auto buffer = asio::buffer(block);
        std::size_t length = 0;
        if (tls)
            length = co_await tls->async_read_some(buffer, asio::use_awaitable);
        else
            length = co_await socket.async_read_some(buffer, asio::use_awaitable);
        unread.append(block.data(), length);
    }

    asio::awaitable<void> send(std::string bytes) {
        const auto buffer = asio::buffer(bytes);
        if (tls)
            co_await asio::async_write(*tls, buffer, asio::use_awaitable);
        else
            co_await asio::async_write(socket, buffer, asio::use_awaitable);
    }

    Tcp::socket socket;
    std::optional<asio::ssl::stream<Tcp::socket&>> tls;
    asio::steady_timer timer;
    std::string unread;
    bool is_served = false;  // its request is with a handler
};

void close_after(const std::shared_ptr<Client>& client, std::chrono::seconds time) {
    client->timer.expires_after(time);
    client->timer.async_wait([weak = std::weak_ptr(client)](boost::system::error_code cancelled) {
        if (const auto late = weak.lock(); late && !cancelled) late->close();
    });
}

// Returns the status with which to refuse the request, or 0.
asio::awaitable<unsigned> read_request(Client& client, Parser& parser) {
    parser.header_limit(max_header_size);
    parser.body_limit(max_body_size);
    while (!parser.is_done()) {
        boost::system::error_code error = http::error::need_more;
        if (!client.unread.empty()) client.unread.erase(0, parser.put(asio::buffer(client.unread), error));
        if (error == http::error::body_limit || client.unread.size() > max_body_size) co_return 413;
        if (error == http::error::header_limit) co_return 431;
        if (error && error != http::error::need_more) co_return 400;
        if (error) co_await client.receive();
    }
    co_return 0;
}

// Closing a socket with unread bytes resets it, and the client would lose the refusal. This ends with an exception.
asio::awaitable<void> discard_the_rest(std::shared_ptr<Client> client) {
    close_after(client, time_to_linger);
    client->socket.shutdown(Tcp::socket::shutdown_send);
    for (;; client->unread.clear()) co_await client->receive();
}

IncomingRequest request_in(Parser& parser, const Client& client) {
    auto& message = parser.get();
    const std::string_view target = message.target();
    const std::size_t mark = std::min(target.find('?'), target.size());
    IncomingRequest request{.method = message.method_string(),
                            .path = std::string(target.substr(0, mark)),
                            .query = std::string(target.substr(std::min(mark + 1, target.size()))),
                            .body = std::move(message.body()),
                            .peer = client.socket.remote_endpoint().address().to_string()};
    for (const auto& field : message) {
        std::string& value = request.headers[lower_case(field.name_string())];
        value.append(value.empty() ? "" : ", ").append(field.value());
    }
    return request;
}

std::string bytes_of(const HttpResponse& response, bool with_body, bool keeps_alive) {
    std::string bytes =
        fmt::format("HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: {}\r\n", response.status,
                    std::string_view(http::obsolete_reason(http::int_to_status(response.status))),
                    response.content_type, response.body.size(), keeps_alive ? "keep-alive" : "close");
    for (const auto& [name, value] : response.headers)
        bytes += fmt::format("{}: {}\r\n", name, printable_ascii(value, max_header_size));
    for (const std::string& cookie : response.cookies)
        bytes += fmt::format("Set-Cookie: {}\r\n", printable_ascii(cookie, max_header_size));
    return bytes.append("\r\n").append(with_body && response.status != 304 ? response.body : "");
}

}  // namespace http_server

using namespace http_server;

class HttpServer::Service {
public:
    Service(Options options, Handler handler, Log log)
        : options_(std::move(options)),
          handler_(std::move(handler)),
          log_(std::move(log)),
          acceptor_(loop_.context(), {asio::ip::make_address(options_.address.host), options_.address.port}) {
        asio::co_spawn(loop_.context(), accept_clients(), asio::detached);
        loop_.start();
    }
    Service(const Service&) = delete;
    Service& operator=(const Service&) = delete;
    ~Service() { loop_.stop(); }

private:
    asio::awaitable<void> accept_clients() {
        asio::steady_timer pause(loop_.context());
        while (acceptor_.is_open()) {
            auto [error, socket] = co_await acceptor_.async_accept(asio::as_tuple(asio::use_awaitable));
            if (!error) {
                admit(std::move(socket));
                continue;
            }
            pause.expires_after(std::chrono::milliseconds(100));  // out of descriptors, most likely
            co_await pause.async_wait(asio::use_awaitable);
        }
    }

    void admit(Tcp::socket socket) {
        clients_.remove_if([](const auto& client) { return client.expired(); });
        if (clients_.size() >= options_.max_clients) {
            const auto idle =
                std::ranges::find_if(clients_, [](const auto& client) { return !client.lock()->is_served; });
            if (idle == clients_.end()) return;
            idle->lock()->close();
            clients_.erase(idle);
        }
        const auto client = std::make_shared<Client>(std::move(socket));
        clients_.push_back(client);
        asio::co_spawn(loop_.context(), converse(client), asio::detached);
    }

    // If the client hangs up or is too slow, this ends with an exception, which is ignored.
    asio::awaitable<void> converse(std::shared_ptr<Client> client) {
        close_after(client, time_for_request);
        client->socket.set_option(Tcp::no_delay(true));
        if (options_.tls) {
            client->tls.emplace(client->socket, options_.tls->context());
            co_await client->tls->async_handshake(asio::ssl::stream_base::server, asio::use_awaitable);
        }
        for (bool keeps_alive = true; keeps_alive; close_after(client, time_for_request)) {
            Parser parser;
            const unsigned refusal = co_await read_request(*client, parser);
            HttpResponse response{refusal, "the request is malformed or too large\n"};
            keeps_alive = response.status == 0 && options_.keeps_alive && parser.keep_alive();
            if (response.status == 0) {
                asio::awaitable<HttpResponse> answered = answer(client, request_in(parser, *client));
                response = co_await std::move(answered);
            }
            close_after(client, time_for_response);
            asio::awaitable<void> sent =
                client->send(bytes_of(response, parser.get().method() != http::verb::head, keeps_alive));
            co_await std::move(sent);
            if (refusal != 0) co_await discard_the_rest(client);
        }
    }

    // The worker never owns this coroutine, so the threads can be stopped in any order. The client's timer is the
    // event.
    asio::awaitable<HttpResponse> answer(std::shared_ptr<Client> client, IncomingRequest request) {
        const auto response = std::make_shared<HttpResponse>();
        client->is_served = true;
        client->timer.expires_at(asio::steady_timer::time_point::max());
        asio::post(workers_, [this, weak = std::weak_ptr(client), response, request = std::move(request)] {
            *response = handled(request);
            loop_.post([weak] {
                if (const auto waiting = weak.lock()) waiting->timer.cancel();
            });
        });
        co_await client->timer.async_wait(asio::as_tuple(asio::use_awaitable));
        client->is_served = false;
        co_return std::move(*response);
    }

    HttpResponse handled(const IncomingRequest& request) {
        try {
            return handler_(request);
        } catch (const std::exception& error) {
            log_.error("error", {{"path", request.path}, {"reason", error.what()}});
            return {500, "an internal error, which is in the log\n"};
        }
    }

    Options options_;
    Handler handler_;
    Log log_;
    EventLoop loop_{log_};
    Tcp::acceptor acceptor_;
    std::list<std::weak_ptr<Client>> clients_;
    asio::thread_pool workers_{options_.workers};
};

HttpServer::HttpServer(Options options, Handler handler, Log log) {
    const std::string address = options.address.text();
    try {
        service_ = std::make_unique<Service>(std::move(options), std::move(handler), std::move(log));
    } catch (const boost::system::system_error& error) {
        throw StreamError(fmt::format("cannot listen on {}: {}", address, error.code().message()));
    }
}

HttpServer::~HttpServer() = default;

}  // namespace mailweir

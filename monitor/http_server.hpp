// Answers GET and HEAD, one request on each connection. It lives on the loop. This header keeps Beast out of its users.
#pragma once

#include "common/net/endpoint.hpp"
#include "common/net/event_loop.hpp"

namespace mailweir {

struct HttpAnswer {
    unsigned status = 200;
    std::string body;
    std::string content_type = "text/plain; charset=utf-8";
};

class HttpServer {
public:
    using Handler = std::function<HttpAnswer(std::string_view path)>;

    // The host is an IP address. Throws StreamError if it cannot listen there.
    HttpServer(EventLoop& loop, const Endpoint& address, Handler handler);
    HttpServer(const HttpServer&) = delete;
    HttpServer& operator=(const HttpServer&) = delete;
    ~HttpServer();

private:
    class Acceptor;
    std::shared_ptr<Acceptor> acceptor_;  // its coroutines outlive the server
};

}  // namespace mailweir

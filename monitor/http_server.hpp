// A minimal HTTP server for monitoring. It answers GET and HEAD, and closes each connection after one request. The
// handler runs on the event loop's thread, and the server may be made and destroyed only there, or while the loop is
// not running. Boost.Beast is slow to compile, so it is kept out of this header.
#pragma once

#include "common/net/endpoint.hpp"
#include "common/net/event_loop.hpp"

namespace mailweir {

struct HttpResponse {
    unsigned status = 200;
    std::string body;
    std::string content_type = "text/plain; charset=utf-8";
};

class HttpServer {
public:
    // The path has no query string.
    using Handler = std::function<HttpResponse(std::string_view path)>;

    // The host must be an IP address. Throws StreamError if it cannot listen there.
    HttpServer(EventLoop& loop, const Endpoint& address, Handler handler);
    HttpServer(const HttpServer&) = delete;
    HttpServer& operator=(const HttpServer&) = delete;
    ~HttpServer();

private:
    class Acceptor;
    std::shared_ptr<Acceptor> acceptor_;  // It is shared with its coroutines, which outlive the server.
};

}  // namespace mailweir

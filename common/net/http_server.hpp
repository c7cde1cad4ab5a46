// An HttpServer serves HTTP/1.1, with or without TLS, on threads of its own. One thread does all the I/O, so slow
// clients cost only memory, and a few others run the handler, which may block. Requests are limited in size and time.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/log.hpp"
#include "common/net/endpoint.hpp"
#include "common/net/tls.hpp"

namespace mailweir {

struct IncomingRequest {
    std::string method;
    std::string path;  // these two are as they came, with their escapes
    std::string query;
    std::map<std::string, std::string> headers;  // by lower-case name; one that is repeated is joined by commas
    std::string body;
    std::string peer;  // an IP address

    [[nodiscard]] std::string header(const std::string& name) const {
        const auto found = headers.find(name);
        return found == headers.end() ? "" : found->second;
    }
};

struct HttpResponse {
    unsigned status = 200;
    std::string body;
    std::string content_type = "text/plain; charset=utf-8";
    std::map<std::string, std::string> headers;
    std::vector<std::string> cookies;  // each gets a Set-Cookie header
};

class HttpServer {
public:
    struct Options {
        Endpoint address;  // its host must be an IP address
        std::optional<TlsIdentity> tls;
        // At this limit the oldest client that awaits no answer is dropped, so that idle ones cannot lock others out.
        std::size_t max_clients = 32;
        std::size_t workers = 1;
        bool keeps_alive = false;
    };
    // For HEAD it should answer as for GET.
    using Handler = std::function<HttpResponse(const IncomingRequest&)>;

    // Throws StreamError if it cannot listen.
    HttpServer(Options options, Handler handler, Log log);
    HttpServer(const HttpServer&) = delete;
    HttpServer& operator=(const HttpServer&) = delete;
    // Waits for the handlers that are running.
    ~HttpServer();

private:
    class Service;
    std::unique_ptr<Service> service_;
};

}  // namespace mailweir

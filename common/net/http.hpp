// This is a blocking HTTP client on libcurl. It reuses its connections, verifies certificates and follows no redirects.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/file.hpp"
#include "common/base/time.hpp"

namespace mailweir {

struct HttpRequest {
    std::string method = "GET";
    std::string url;
    std::vector<std::string> headers;
    std::string body;
    const File* source = nullptr;  // if set, it is sent instead of `body`
    const File* sink = nullptr;    // if set, the body of a successful reply is written to it
    std::string aws_scope;         // if set, such as "eu-west-1:s3", the request is signed for AWS with `login`
    std::string login;             // "NAME:SECRET"
    Path ca_file;                  // empty for the system's authorities
};

struct HttpReply {
    long status = 0;
    std::string body;

    [[nodiscard]] bool is_success() const { return status / 100 == 2; }
};

// Throws BadValue, which never quotes the URL: it may hold a secret.
void check_http_url(const std::string& url);

// Only one thread at a time may use a client.
class HttpClient {
public:
    // A request fails when it makes no progress for as long as the timeout, or when `is_wanted` returns false.
    HttpClient(Duration timeout, std::function<bool()> is_wanted);

    // Throws StreamError if there is no reply.
    HttpReply perform(const HttpRequest& request);

private:
    Duration timeout_;
    std::function<bool()> is_wanted_;
    std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace mailweir

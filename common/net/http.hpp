// A blocking HTTP client, on libcurl. It keeps its connections, checks certificates and follows no redirects.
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
    const File* source = nullptr;  // in place of the body
    const File* sink = nullptr;    // takes the body of a successful reply
    std::string aws_scope;         // such as "eu-west-1:s3", to sign it with the login
    std::string login;             // "NAME:SECRET"
    Path ca_file;                  // or the system's
};

struct HttpReply {
    long status = 0;
    std::string body;

    [[nodiscard]] bool is_success() const { return status / 100 == 2; }
};

// Throws BadValue, which never quotes the URL: it may hold a secret.
void check_http_url(const std::string& url);

// For one thread at a time.
class HttpClient {
public:
    // A request fails when it has made no headway for that long, or when `is_wanted` says no.
    HttpClient(Duration patience, std::function<bool()> is_wanted);

    // Throws StreamError if there is no reply.
    HttpReply perform(const HttpRequest& request);

private:
    Duration patience_;
    std::function<bool()> is_wanted_;
    std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace mailweir

// WebSettings are [web] of the config.
#pragma once

#include "common/net/endpoint.hpp"

namespace mailweir {

struct WebSettings {
    Endpoint listen;
    Path cert_file;  // empty without TLS; only the web process reads these two
    Path key_file;
    bool proxy = false;  // one is in front: it speaks TLS to the client, and tells its address
    std::string path;    // "", or with a slash before it and none after

    [[nodiscard]] bool is_secure() const { return proxy || !cert_file.empty(); }
    [[nodiscard]] std::string url() const {
        return (cert_file.empty() ? "http://" : "https://") + listen.text() + path + '/';
    }
};

}  // namespace mailweir

// WebSettings are [web] of the config.
#pragma once

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/base/text_file.hpp"
#include "common/net/endpoint.hpp"

namespace mailweir {

struct WebSettings {
    Endpoint listen;
    Path cert_file;  // empty without TLS; only the web process reads these two
    Path key_file;
    bool proxy = false;        // one is in front: it speaks TLS to the client, and tells its address
    std::string path;          // "", or with a slash before it and none after
    std::string user_header;   // in lower case; the proxy names an account in it
    Path proxy_secret_file;    // only the web process reads it
    std::string proxy_secret;  // as that process has read it

    // Returns "" without a file. Throws BadValue.
    [[nodiscard]] std::string read_proxy_secret() const {
        constexpr std::size_t least = 16;
        if (proxy_secret_file.empty()) return "";
        std::string secret(trim(read_text_file(proxy_secret_file)));
        if (secret.size() < least || std::ranges::any_of(secret, is_control))
            throw BadValue(proxy_secret_file.native() + " must hold one line, of 16 characters or more");
        return secret;
    }
    [[nodiscard]] bool is_secure() const { return proxy || !cert_file.empty(); }
    [[nodiscard]] std::string url() const {
        return (cert_file.empty() ? "http://" : "https://") + listen.text() + path + '/';
    }
};

}  // namespace mailweir

// A server that held mail is released to.
#pragma once

#include <optional>
#include <string>

#include "common/net/endpoint.hpp"
#include "common/net/tls.hpp"

namespace mailweir {

struct RelayLogin {
    std::string user;
    std::string password;
    bool operator==(const RelayLogin&) const = default;
};

struct RelayTls {
    bool implicit = false;  // from the first byte, and not after STARTTLS
    std::string name;       // that the certificate must be for
    TlsTrust trust;
    std::optional<RelayLogin> login;  // here, so that there can be none without TLS
    bool operator==(const RelayTls&) const = default;
};

struct Relay {
    std::string name = "postfix";
    Endpoint address{.path = "/var/spool/postfix/public/mailweir"};
    unsigned connections = 4;
    Duration timeout = std::chrono::minutes(5);
    std::optional<RelayTls> tls;
    bool xclient = true;  // where it is on offer
    bool operator==(const Relay&) const = default;
};

}  // namespace mailweir

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/endpoint.hpp"
#include "common/tls.hpp"
#include "delayq/shared/settings.hpp"
#include "delayq/spool/quota.hpp"
#include "limiter/key.hpp"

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

enum class ReturnTo : std::uint8_t { authenticated, all, none };

struct QueueSettings {
    Duration lifetime = std::chrono::days(5);
    ReturnTo return_to = ReturnTo::authenticated;
    Duration retry_min = std::chrono::seconds(5);
    Duration retry_max = std::chrono::minutes(15);
    std::vector<Relay> relays{Relay()};  // the first is the default
    AddressOptions addresses;
    SpoolLimits limits;
    std::optional<SharedSettings> shared;
};

}  // namespace mailweir

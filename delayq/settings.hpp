#pragma once

#include <string>
#include <vector>

#include "common/endpoint.hpp"
#include "limiter/key.hpp"

namespace mailweir {

struct Relay {
    std::string name = "postfix";
    Endpoint address{.path = "/var/spool/postfix/public/mailweir"};
    unsigned connections = 4;
    Duration timeout = std::chrono::minutes(5);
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
};

}  // namespace mailweir

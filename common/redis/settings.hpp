// RedisSettings say where a Redis server, its sentinels or its cluster are, and how to log in. Most come from one URL.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/net/endpoint.hpp"
#include "common/net/tls.hpp"

namespace mailweir {

struct RedisSettings {
    enum class Topology : std::uint8_t { single, sentinel, cluster };

    Topology topology = Topology::single;
    std::vector<Endpoint> servers;  // the single server, the sentinels, or some of the cluster's nodes
    std::string primary_name;       // the name by which the sentinels know the primary
    std::string user;
    std::string password;
    std::string sentinel_password;
    unsigned database = 0;
    std::optional<TlsTrust> tls;
    Duration timeout = std::chrono::milliseconds(250);

    // Throws BadValue, which never quotes the URL: it may hold a password.
    static RedisSettings parse(std::string_view url);
    bool operator==(const RedisSettings&) const = default;
};

}  // namespace mailweir

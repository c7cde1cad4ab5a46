#include "common/redis/settings.hpp"

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"

namespace mailweir {
namespace {

using Topology = RedisSettings::Topology;

Endpoint redis_server(std::string_view text, std::uint16_t default_port) {
    const bool has_port = text.find(':') != std::string_view::npos && !text.ends_with(']');
    try {
        return Endpoint::parse(has_port ? fmt::format("inet:{}", text) : fmt::format("inet:{}:{}", text, default_port),
                               {});
    } catch (const BadValue&) {
        throw BadValue("a server in it is not HOST or HOST:PORT");
    }
}

unsigned redis_database(std::string_view text) {
    const auto number = text.empty() ? 0 : parse_number(text);
    if (!number || *number > INT32_MAX) throw BadValue("its database is not a number, and it takes no other options");
    return static_cast<unsigned>(*number);
}

// Takes the text up to the separator, and the separator, off the front.
std::string_view take_until(std::string_view& text, std::string_view separator) {
    const std::string_view front = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(front.size() + separator.size(), text.size()));
    return front;
}

void read_servers(std::string_view rest, RedisSettings& settings) {
    const bool by_sentinel = settings.topology == Topology::sentinel;
    for (const std::string_view server : split(take_until(rest, "/"), ','))
        settings.servers.push_back(redis_server(trim(server), by_sentinel ? 26379 : 6379));
    if (by_sentinel) settings.primary_name = from_percent_escapes(take_until(rest, "/"));
    settings.database = redis_database(rest);

    if (by_sentinel && settings.primary_name.empty())
        throw BadValue("it lacks the primary's name, as in redis+sentinel://one,two,three/mymaster");
    if (settings.topology == Topology::single && settings.servers.size() > 1)
        throw BadValue("several servers need redis+sentinel:// or redis+cluster://");
    if (settings.topology == Topology::cluster && settings.database != 0)
        throw BadValue("a cluster has only database 0");
}

}  // namespace

RedisSettings RedisSettings::parse(std::string_view url) {
    RedisSettings settings;
    const std::string scheme = lower_case(take_until(url, "://"));
    std::string_view kind = scheme;
    const std::string_view protocol = take_until(kind, "+");
    const bool is_known = kind.empty() || kind == "sentinel" || kind == "cluster" || scheme == "redis+unix";
    if ((protocol != "redis" && protocol != "rediss") || !is_known || url.empty())
        throw BadValue(
            R"(it must be "memory", or begin with redis://, rediss://, redis+unix://, redis+sentinel:// or redis+cluster://)");
    if (protocol == "rediss") settings.tls.emplace("");
    if (kind == "sentinel") settings.topology = Topology::sentinel;
    if (kind == "cluster") settings.topology = Topology::cluster;

    // Split at the last "@", so that a password with an unescaped "@" is taken whole.
    if (const auto at = url.rfind('@'); at != std::string_view::npos && !url.starts_with('/')) {
        std::string_view login = url.substr(0, at);
        if (login.find(':') == std::string_view::npos)
            throw BadValue("write its login as USER:PASSWORD@ or :PASSWORD@, or as USER:@ with a password_file");
        settings.user = from_percent_escapes(take_until(login, ":"));
        settings.password = from_percent_escapes(login);
        url.remove_prefix(at + 1);
    }
    if (kind != "unix") {
        read_servers(url, settings);
        return settings;
    }
    const Path socket = from_percent_escapes(take_until(url, "?db="));
    if (!socket.is_absolute() || socket.native().find('?') != std::string::npos)
        throw BadValue("it is not like redis+unix:///run/redis/redis-server.sock?db=0");
    check_socket_path(socket);
    settings.servers = {{.path = socket}};
    settings.database = redis_database(url);
    return settings;
}

}  // namespace mailweir

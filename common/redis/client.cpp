#include "common/redis/client.hpp"

#include <thread>

#include <fmt/format.h>
#include <openssl/sha.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

// A node that does not know its own address leaves the host out, which means the host of the server that replied.
Endpoint server_named(std::string_view host, std::string_view port, const Endpoint& replier) {
    const auto number = parse_number(port);
    if (!number || *number > UINT16_MAX) throw RedisError("Redis at " + replier.text() + " names no port");
    return {.host = host.empty() ? replier.host : std::string(host), .port = static_cast<std::uint16_t>(*number)};
}

// Parses an error such as "MOVED 3999 192.0.2.1:6381".
Endpoint redirection_in(std::string_view error, const Endpoint& replier) {
    const std::string_view place = error.substr(error.rfind(' ') + 1);
    return server_named(place.substr(0, place.rfind(':')), place.substr(place.rfind(':') + 1), replier);
}

[[noreturn]] void throw_error_reply(const Endpoint& server, const RedisReply& reply) {
    const std::string said = reply.text.substr(0, reply.text.find(" script: "));
    throw RedisError(fmt::format("Redis at {} says: {}", server.text(), printable_ascii(said, 200)));
}

}  // namespace

RedisScript::RedisScript(std::string lua) : text(std::move(lua)) {
    std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
    ::SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
    sha1 = fmt::format("{:02x}", fmt::join(digest, ""));
}

RedisClient::RedisClient(RedisSettings settings) : settings_(std::move(settings)), seeds_(settings_.servers) {
    loop_.start();
}

RedisClient::~RedisClient() {
    loop_.stop();
}

RedisReply RedisClient::run(const RedisScript& script, const std::vector<std::string>& keys,
                            const RedisCommand& arguments) {
    constexpr int max_tries = 16;
    const Deadline deadline = std::chrono::steady_clock::now() + settings_.timeout;
    const std::string key_count = std::to_string(keys.size());
    RedisCommand command{"EVALSHA", script.sha1, key_count};
    command.insert(command.end(), keys.begin(), keys.end());
    command.insert(command.end(), arguments.begin(), arguments.end());

    Endpoint server = primary(deadline);
    std::string asking;
    for (int tries = 1;; ++tries) {
        RedisReply reply = ask(server, false, asking + encode_for_redis(command), asking.empty() ? 1 : 2, deadline);
        if (!reply.is_error) return reply;
        const std::string kind = reply.text.substr(0, reply.text.find(' '));
        const bool in_cluster = settings_.topology == RedisSettings::Topology::cluster;
        if (tries == max_tries) throw_error_reply(server, reply);
        if (kind == "NOSCRIPT") {
            command[0] = "EVAL";
            command[1] = script.text;
        } else if (in_cluster && (kind == "MOVED" || kind == "ASK")) {
            server = redirection_in(reply.text, server);
            asking = kind == "ASK" ? encode_for_redis({"ASKING"}) : "";
            if (kind == "MOVED") set_primary(server);
        } else if (kind == "TRYAGAIN") {
            std::this_thread::sleep_until(
                std::min(deadline, std::chrono::steady_clock::now() + settings_.timeout / max_tries));
        } else {
            // Forget this server: DNS, a proxy or a sentinel may lead to a working one next time.
            const std::scoped_lock lock(mutex_);
            connections_.erase(server.text());
            primary_.reset();
            throw_error_reply(server, reply);
        }
    }
}

void RedisClient::follow_topology() {
    const Deadline deadline = std::chrono::steady_clock::now() + settings_.timeout;
    try {
        if (settings_.topology == RedisSettings::Topology::sentinel) set_primary(ask_sentinel(deadline));
        if (settings_.topology == RedisSettings::Topology::cluster) learn_cluster_nodes(deadline);
    } catch (const RedisError&) {  // NOLINT(bugprone-empty-catch): if it matters, the next script will tell
    }
}

Endpoint RedisClient::primary(Deadline deadline) {
    {
        const std::scoped_lock lock(mutex_);
        if (primary_) return *primary_;
        if (settings_.topology != RedisSettings::Topology::sentinel) return seeds_.front();
    }
    Endpoint server = ask_sentinel(deadline);
    set_primary(server);
    return server;
}

void RedisClient::set_primary(std::optional<Endpoint> server) {
    const std::scoped_lock lock(mutex_);
    primary_ = std::move(server);
}

Endpoint RedisClient::ask_sentinel(Deadline deadline) {
    const std::string question = encode_for_redis({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", settings_.primary_name});
    for (std::size_t left = settings_.servers.size();;) {
        std::unique_lock lock(mutex_);
        const Endpoint sentinel = seeds_.front();
        lock.unlock();
        try {
            const RedisReply reply = ask(sentinel, true, question, 1, deadline);
            if (reply.is_error) throw_error_reply(sentinel, reply);
            if (reply.items.size() == 2) return server_named(reply.items[0].text, reply.items[1].text, sentinel);
            throw RedisError(
                fmt::format("the sentinel at {} knows no primary named {}", sentinel.text(), settings_.primary_name));
        } catch (const RedisError&) {
            lock.lock();
            if (seeds_.front() == sentinel) std::ranges::rotate(seeds_, seeds_.begin() + 1);
            if (--left == 0 || std::chrono::steady_clock::now() >= deadline) throw;
        }
    }
}

// Remembers the cluster's nodes, so that it is still found when all the nodes in the URL are gone.
void RedisClient::learn_cluster_nodes(Deadline deadline) {
    const Endpoint server = primary(deadline);
    std::vector<Endpoint> nodes = settings_.servers;
    const RedisReply slots = ask(server, false, encode_for_redis({"CLUSTER", "SLOTS"}), 1, deadline);
    for (const RedisReply& range : slots.items)
        for (const RedisReply& node : range.items)
            if (node.items.size() >= 2) nodes.push_back(server_named(node.items[0].text, node.items[1].text, server));
    if (nodes.size() == settings_.servers.size()) return;

    const std::scoped_lock lock(mutex_);
    std::erase_if(seeds_, [&](const Endpoint& known) { return std::ranges::count(nodes, known) == 0; });
    for (const Endpoint& node : nodes)
        if (std::ranges::count(seeds_, node) == 0) seeds_.push_back(node);
}

RedisReply RedisClient::ask(const Endpoint& server, bool is_sentinel, std::string commands, std::size_t count,
                            Deadline deadline) {
    try {
        return connection_to(server, is_sentinel)->ask(std::move(commands), count, deadline);
    } catch (const RedisError&) {
        const std::scoped_lock lock(mutex_);
        if (primary_ == server) primary_.reset();
        if (seeds_.front() == server) std::ranges::rotate(seeds_, seeds_.begin() + 1);
        throw;
    }
}

RedisClient::Connection RedisClient::connection_to(const Endpoint& server, bool is_sentinel) {
    const std::scoped_lock lock(mutex_);
    Connection& connection = connections_[server.text()];
    if (connection && !connection->is_broken()) return connection;

    std::vector<std::string> greeting;
    const std::string& password = is_sentinel ? settings_.sentinel_password : settings_.password;
    if (!is_sentinel && !settings_.user.empty())
        greeting.push_back(encode_for_redis({"AUTH", settings_.user, password}));
    else if (!password.empty())
        greeting.push_back(encode_for_redis({"AUTH", password}));
    if (!is_sentinel && settings_.database != 0)
        greeting.push_back(encode_for_redis({"SELECT", std::to_string(settings_.database)}));
    connection = std::make_shared<RedisConnection>(loop_, server, settings_.tls, std::move(greeting));
    return connection;
}

}  // namespace mailweir

// Runs scripts on the Redis that holds our keys now, wherever Sentinel or Cluster has put it. On a cluster, all keys
// must have one hash tag.
#pragma once

#include <map>
#include <mutex>

#include "common/redis/connection.hpp"

namespace mailweir {

// What all our keys begin with: the hash tag, and the version of their format.
inline std::string redis_key_prefix(std::string_view prefix) {
    return '{' + std::string(prefix) + "}:v1:";
}

struct RedisScript {
    explicit RedisScript(std::string lua);

    std::string text;
    std::string sha1;
};

// Every method may be called from any thread.
class RedisClient {
public:
    explicit RedisClient(RedisSettings settings);
    RedisClient(const RedisClient&) = delete;
    RedisClient& operator=(const RedisClient&) = delete;
    ~RedisClient();

    // Returns within the timeout, or throws RedisError. The script is sent again only after Redis has answered that it
    // did not run it.
    RedisReply run(const RedisScript& script, const std::vector<std::string>& keys, const RedisCommand& arguments);

    // Call this now and then: a primary that the sentinels have replaced may go on answering.
    void follow_topology();

    [[nodiscard]] const RedisSettings& settings() const { return settings_; }

private:
    using Connection = std::shared_ptr<RedisConnection>;

    Connection connection_to(const Endpoint& server, bool is_sentinel);
    Endpoint primary(Deadline deadline);
    void set_primary(std::optional<Endpoint> server);
    Endpoint ask_sentinel(Deadline deadline);
    void learn_cluster_nodes(Deadline deadline);
    RedisReply ask(const Endpoint& server, bool is_sentinel, std::string commands, std::size_t count,
                   Deadline deadline);

    RedisSettings settings_;
    EventLoop loop_{Log("store")};
    std::mutex mutex_;
    std::vector<Endpoint> guides_;  // the servers to begin with; one that fails goes last
    std::optional<Endpoint> primary_;
    std::map<std::string, Connection> connections_;
};

}  // namespace mailweir

// RedisClient runs Lua scripts on the Redis server that holds our keys, and follows Sentinel or Cluster when they move
// to another. On a cluster, all keys must have the same hash tag.
//
// While a cluster migrates the slot, its keys are on two nodes. A script that declares all its keys goes on working:
// the client has those keys moved ahead of the rest, and runs it on the new node. Any other script would see only a
// part of its data on either node, so it waits for the migration to end.
#pragma once

#include <map>
#include <mutex>

#include "common/redis/connection.hpp"

namespace mailweir {

// Returns what all our keys begin with: the hash tag, and the version of their format.
inline std::string redis_key_prefix(std::string_view prefix) {
    return '{' + std::string(prefix) + "}:v1:";
}

struct RedisScript {
    enum class Keys : std::uint8_t {
        // It makes up the names of its keys. It must be given one key that never exists, such as their prefix, since
        // only for a missing key does a node say that the slot is migrating.
        derived,
        declared,  // It touches only those in KEYS.
    };

    explicit RedisScript(std::string lua, Keys its_keys = Keys::derived);

    Keys keys;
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

    // Blocks for the settings' timeout at most, and throws RedisError on failure. A script never runs twice: it is sent
    // again only after Redis has answered that it did not run it.
    RedisReply run(const RedisScript& script, const std::vector<std::string>& keys, const RedisCommand& arguments);

    // Asks the sentinels or the cluster where the primary and the nodes are. Call it now and then, since a primary that
    // the sentinels have replaced may go on answering.
    void follow_topology();

    [[nodiscard]] const RedisSettings& settings() const { return settings_; }

private:
    using Connection = std::shared_ptr<RedisConnection>;

    RedisReply evaluate(const Endpoint& server, const RedisScript& script, RedisCommand command, bool asking,
                        Deadline deadline);
    std::optional<Endpoint> importer_of(const std::string& key, const Endpoint& source, Deadline deadline);
    bool migrate(const std::vector<std::string>& keys, const Endpoint& source, const Endpoint& importer,
                 Deadline deadline);
    RedisReply run_on_importer(const Endpoint& importer, const RedisScript& script,
                               const std::vector<std::string>& keys, const RedisCommand& arguments, Deadline deadline);
    [[noreturn]] void give_up_on(const Endpoint& server, const RedisReply& error);
    Connection connection_to(const Endpoint& server, bool is_sentinel);
    Endpoint primary(Deadline deadline);
    void set_primary(std::optional<Endpoint> server);
    Endpoint ask_sentinel(Deadline deadline);
    void learn_cluster_nodes(Deadline deadline);
    RedisReply ask(const Endpoint& server, bool is_sentinel, std::string_view commands, std::size_t count,
                   Deadline deadline);

    RedisSettings settings_;
    EventLoop loop_{Log("store")};
    std::mutex mutex_;
    std::vector<Endpoint> seeds_;  // the servers to ask first; one that fails moves to the back
    std::optional<Endpoint> primary_;
    std::map<std::string, Connection> connections_;
};

}  // namespace mailweir

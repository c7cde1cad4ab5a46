// A Mailbox carries control requests and their replies between nodes, through Redis. Each node has an inbox there, and
// gives its heartbeat when it empties that. Nodes poll, since that needs no further right in an ACL, and no message can
// be missed while a connection is made anew. The methods block, and throw RedisError.
#pragma once

#include <map>

#include "common/redis/client.hpp"
#include "nodes/requests.hpp"

namespace mailweir {

struct NodeLetter {
    std::string token;  // A reply has that of its request.
    std::string from;
    std::optional<CallNode> call;  // none in a reply
    int exit_code = 0;
    std::string reply;  // the record, or with an exit code the text of the error
};
BOOST_DESCRIBE_STRUCT(NodeLetter, (), (token, from, call, exit_code, reply))

class Mailbox {
public:
    // The run of a node that has stopped.
    static constexpr std::string_view stopped = "stopped";

    struct Heartbeat {
        Duration age{};
        std::string run;  // names one start of the node
    };
    struct Collected {
        std::map<std::string, Heartbeat> heartbeats;  // by node
        std::vector<NodeLetter> letters;
    };

    Mailbox(RedisClient& redis, std::string_view prefix) : redis_(redis), prefix_(redis_key_prefix(prefix)) {}

    // The letter is dropped unless it is collected within its lifetime. So a node that was cut off does not carry out a
    // command that has been reported as not done.
    void post(const std::string& node, const NodeLetter& letter, Duration lifetime);
    Collected collect(const std::string& node, std::string_view run, const std::vector<std::string>& forgotten = {});

private:
    RedisReply run_script(const std::string& node, const RedisCommand& arguments);

    RedisClient& redis_;
    std::string prefix_;
};

}  // namespace mailweir

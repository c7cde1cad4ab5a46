// DirectiveExchange synchronises this node's directives with the copy in Redis that all nodes share. Each side gets the
// changes that it lacks, so the nodes fill an emptied Redis again.
#pragma once

#include <map>
#include <string>

#include "common/redis/client.hpp"
#include "limiter/controls/directives.hpp"

namespace mailweir {

class DirectiveExchange {
public:
    DirectiveExchange(RedisClient& redis, std::string_view prefix, Directives& ours)
        : redis_(redis), key_(redis_key_prefix(prefix) + "directives"), ours_(ours) {}

    // Does one round of the exchange. Call it often, from one thread. It blocks, and throws RedisError.
    void run(TimePoint now);

private:
    // Sends the changes and merges what Redis has. Returns whether Redis's edition differed from the one that we knew.
    bool send(const std::vector<std::string>& changes, TimePoint now);

    RedisClient& redis_;
    std::string key_;
    Directives& ours_;
    std::string their_edition_;
    std::map<std::string, TimePoint> theirs_;  // when each directive in Redis was changed, by its name
    std::vector<std::string> drops_;
    std::uint64_t sent_edition_ = 0;
};

}  // namespace mailweir

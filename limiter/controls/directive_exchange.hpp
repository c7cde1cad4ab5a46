// Keeps this node's directives and those in Redis alike. Each fills the other's gaps, so an emptied Redis loses none.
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

    // Call this often, from one thread. Throws RedisError.
    void run(TimePoint now);

private:
    // Returns whether Redis had news.
    bool send(const std::vector<std::string>& changes, TimePoint now);

    RedisClient& redis_;
    std::string key_;
    Directives& ours_;
    std::string their_edition_;
    std::map<std::string, TimePoint> theirs_;  // when each was changed, by name
    std::vector<std::string> drops_;
    std::uint64_t sent_edition_ = 0;
};

}  // namespace mailweir

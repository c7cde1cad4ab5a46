// DirectiveExchange synchronises this node's directives with the copy in Redis that all nodes share. Each side gets the
// changes that it lacks, so the nodes fill an emptied Redis again.
#pragma once

#include "common/redis/newest_wins.hpp"
#include "limiter/controls/directives.hpp"

namespace mailweir {

class DirectiveExchange {
public:
    DirectiveExchange(RedisClient& redis, std::string_view prefix, Directives& ours)
        : hash_(redis, redis_key_prefix(prefix) + "directives"), ours_(ours) {}

    // Does one round of the exchange. Call it often, from one thread. It blocks, and throws RedisError.
    void run(TimePoint now);

private:
    using Items = std::vector<NewestWinsHash::Item>;

    // Merges what Redis has, if that has changed. Returns whether it has.
    bool merge(const std::optional<Items>& theirs, TimePoint now);

    NewestWinsHash hash_;
    Directives& ours_;
    Items drops_;
    std::uint64_t sent_edition_ = 0;
};

}  // namespace mailweir

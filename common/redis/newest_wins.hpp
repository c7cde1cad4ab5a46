// A NewestWinsHash is a hash in Redis whose records any node may change. Of two records with one name, the one that was
// changed later wins. Each node keeps all records itself, so the nodes fill an emptied Redis again. An object is for
// one thread. Its methods block, and throw RedisError.
#pragma once

#include <map>

#include "common/redis/client.hpp"

namespace mailweir {

class NewestWinsHash {
public:
    NewestWinsHash(RedisClient& redis, std::string key) : redis_(redis), key_(std::move(key)) {}

    struct Item {
        std::string name;
        TimePoint changed;
        std::string record;
    };

    // Whether Redis lacks this change, as far as it was last seen.
    [[nodiscard]] bool lacks(const std::string& name, TimePoint changed) const;
    // Stores the `puts`, and removes the `drops` unless they have changed since. Returns all that Redis has then, or
    // nothing if that is as it was last seen.
    std::optional<std::vector<Item>> send(const std::vector<Item>& puts, const std::vector<Item>& drops = {});
    // Gives Redis what it lacks of ours. Returns as send() does.
    std::optional<std::vector<Item>> exchange(std::vector<Item> ours);
    // Has the next call return all records, as after a failure to keep them.
    void forget() { edition_.clear(); }

private:
    RedisClient& redis_;
    std::string key_;
    std::string edition_;
    std::map<std::string, TimePoint> seen_;
};

}  // namespace mailweir

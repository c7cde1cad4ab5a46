// SharedSettings say where a shared queue is kept: the object store for its messages, and the Redis for its schedule.
#pragma once

#include <string>

#include "common/objects/object_store.hpp"
#include "common/redis/settings.hpp"

namespace mailweir {

struct SharedSettings {
    std::string url;
    Path folder;  // or else S3
    S3Settings s3;
    RedisSettings redis;
    std::string prefix;
    Duration lease = std::chrono::seconds(30);
    Duration sweep_interval = std::chrono::minutes(5);
    bool unshare = false;  // the queue is local, and takes the shared one's mail

    bool operator==(const SharedSettings&) const = default;
};

}  // namespace mailweir

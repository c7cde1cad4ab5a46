#pragma once

#include <string>

#include "common/redis/settings.hpp"

namespace mailweir {

// What is empty is taken from the usual environment variable.
struct S3Settings {
    std::string bucket;
    std::string path;  // empty, or ending in "/"
    std::string endpoint;
    std::string region;
    std::string access_key_id;
    std::string secret_access_key;
    Path ca_file;

    bool operator==(const S3Settings&) const = default;
};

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

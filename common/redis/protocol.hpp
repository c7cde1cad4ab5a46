// This encodes Redis commands, and parses the replies with hiredis. It does no I/O.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

struct redisReader;

namespace mailweir {

class RedisError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

// Redis has answered with an error. After any other RedisError, it is not known whether the command has run.
class RedisRefusal : public RedisError {
public:
    using RedisError::RedisError;
};

// Redis has reached its maxmemory, and has refused a script's first write. It still answers.
class RedisFull : public RedisRefusal {
public:
    explicit RedisFull(const std::string& detail) : RedisRefusal("Redis is full: " + detail) {}

    // Tells this trouble from an outage in a status report, which has only its text.
    static bool is_told_by(std::string_view trouble) { return trouble.starts_with("Redis is full: "); }
};

// A cluster is migrating the slot, and the script cannot run until that has ended.
class RedisMigrating : public RedisRefusal {
public:
    using RedisRefusal::RedisRefusal;
};

struct RedisReply {
    std::string text;  // of a string, a status, an error or a number
    std::vector<RedisReply> items;
    bool is_error = false;
};

using RedisCommand = std::vector<std::string_view>;

std::string encode_for_redis(const RedisCommand& command);

class RedisParser {
public:
    RedisParser();

    void feed(std::string_view bytes);
    // Returns nothing until a whole reply has been fed. Throws StreamError if the bytes are not a reply.
    std::optional<RedisReply> next();

private:
    std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

}  // namespace mailweir

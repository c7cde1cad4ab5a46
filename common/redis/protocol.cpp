#include "common/redis/protocol.hpp"

#include <hiredis/hiredis.h>

#include "common/base/failure.hpp"

namespace mailweir {
namespace {

RedisReply copy_of(const redisReply& parsed) {
    RedisReply reply{.is_error = parsed.type == REDIS_REPLY_ERROR};
    if (parsed.type == REDIS_REPLY_INTEGER) reply.text = std::to_string(parsed.integer);
    if (parsed.str != nullptr) reply.text.assign(parsed.str, parsed.len);
    for (std::size_t i = 0; i < parsed.elements; ++i) reply.items.push_back(copy_of(*parsed.element[i]));
    return reply;
}

}  // namespace

std::string encode_for_redis(const RedisCommand& command) {
    std::size_t length = 0;
    for (const std::string_view word : command) length += word.size() + 16;
    std::string bytes;
    bytes.reserve(length);
    bytes.append("*").append(std::to_string(command.size())).append("\r\n");
    for (const std::string_view word : command)
        bytes.append("$").append(std::to_string(word.size())).append("\r\n").append(word).append("\r\n");
    return bytes;
}

RedisParser::RedisParser() : reader_(::redisReaderCreate(), ::redisReaderFree) {}

void RedisParser::feed(std::string_view bytes) {
    ::redisReaderFeed(reader_.get(), bytes.data(), bytes.size());
}

std::optional<RedisReply> RedisParser::next() {
    void* parsed = nullptr;
    if (::redisReaderGetReply(reader_.get(), &parsed) != REDIS_OK) throw StreamError("the server does not speak Redis");
    if (parsed == nullptr) return std::nullopt;
    const std::unique_ptr<void, void (*)(void*)> owner(parsed, ::freeReplyObject);
    return copy_of(*static_cast<const redisReply*>(parsed));
}

}  // namespace mailweir

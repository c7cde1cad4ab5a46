#include "common/storage/message_pack.hpp"

#include <array>

#include "common/base/failure.hpp"

extern "C" {
#include <mpack.h>
}
#undef bool  // which that header defines for C89

namespace mailweir {
namespace {

void write_token(std::string& bytes, const mpack_token_t& token) {
    std::array<char, MPACK_MAX_TOKEN_LEN> buffer{};
    char* end = buffer.data();
    std::size_t room = buffer.size();
    mpack_tokbuf_t state{};
    mpack_write(&state, &end, &room, &token);
    bytes.append(buffer.data(), buffer.size() - room);
}

// Takes a token off the front. A string's bytes are left in `rest`, which is checked to be long enough for them.
mpack_token_t read_token(std::string_view& rest) {
    const char* at = rest.data();  // NOLINT(bugprone-suspicious-stringview-data-usage): `left` is its length
    std::size_t left = rest.size();
    mpack_tokbuf_t state{};
    mpack_token_t token{};
    if (left == 0 || mpack_read(&state, &at, &left, &token) != MPACK_OK ||
        (token.type >= MPACK_TOKEN_ARRAY && token.length > left))
        throw BadValue("a record is cut short, or is not MessagePack");
    rest = {at, left};
    return token;
}

mpack_token_t read_token(std::string_view& rest, mpack_token_type_t type) {
    const mpack_token_t token = read_token(rest);
    if (token.type != type) throw BadValue("a record has a value of the wrong type");
    return token;
}

}  // namespace

void PackWriter::nil() {
    write_token(bytes, mpack_pack_nil());
}

void PackWriter::flag(bool value) {
    write_token(bytes, mpack_pack_boolean(value ? 1 : 0));
}

void PackWriter::number(std::uint64_t value) {
    write_token(bytes, mpack_pack_uint(value));
}

void PackWriter::text(std::string_view value) {
    write_token(bytes, mpack_pack_str(static_cast<mpack_uint32_t>(value.size())));
    bytes += value;
}

void PackWriter::array(std::size_t length) {
    write_token(bytes, mpack_pack_array(static_cast<mpack_uint32_t>(length)));
}

void PackWriter::map(std::size_t length) {
    write_token(bytes, mpack_pack_map(static_cast<mpack_uint32_t>(length)));
}

bool PackReader::nil() {
    std::string_view after = rest_;
    if (read_token(after).type != MPACK_TOKEN_NIL) return false;
    rest_ = after;
    return true;
}

bool PackReader::flag() {
    return mpack_unpack_boolean(read_token(rest_, MPACK_TOKEN_BOOLEAN)) != 0;
}

std::uint64_t PackReader::number() {
    return mpack_unpack_uint(read_token(rest_, MPACK_TOKEN_UINT));
}

std::string_view PackReader::text() {
    const std::size_t length = read_token(rest_, MPACK_TOKEN_STR).length;
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return text;
}

std::size_t PackReader::array() {
    return read_token(rest_, MPACK_TOKEN_ARRAY).length;
}

std::size_t PackReader::map() {
    return read_token(rest_, MPACK_TOKEN_MAP).length;
}

void PackReader::skip() {
    for (std::uint64_t values = 1; values > 0; --values) {
        const mpack_token_t token = read_token(rest_);
        if (token.type == MPACK_TOKEN_ARRAY) values += token.length;
        if (token.type == MPACK_TOKEN_MAP) values += std::uint64_t{2} * token.length;
        if (token.type >= MPACK_TOKEN_BIN) rest_.remove_prefix(token.length);
    }
}

}  // namespace mailweir

// These hashes depend on a secret, so whoever lacks it can neither work one out nor make two agree. Their values are
// stored or sent, so the algorithms must not change.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace mailweir {

using HashKey = std::array<unsigned char, 16>;

HashKey random_hash_key();
HashKey hash_key_from(std::string_view secret);

// SipHash-2-4.
std::uint64_t keyed_hash64(const HashKey& key, std::string_view bytes);
// The first eight bytes, big-endian, of the SHA-1 of the key and the bytes.
std::uint64_t keyed_sha1(const HashKey& key, std::string_view bytes);
// HMAC-SHA256, in lower-case hexadecimal.
std::string hmac_sha256(std::string_view secret, std::string_view bytes);

}  // namespace mailweir

#include "common/base/keyed_hash.hpp"

#include <stdexcept>

#include <boost/endian/conversion.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <sodium.h>

namespace mailweir {
namespace {

void start_sodium() {
    static const bool has_started = ::sodium_init() >= 0;
    if (!has_started) throw std::runtime_error("libsodium cannot start");
}

const unsigned char* bytes_of(std::string_view text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

}  // namespace

HashKey random_hash_key() {
    start_sodium();
    HashKey key{};
    ::randombytes_buf(key.data(), key.size());
    return key;
}

HashKey hash_key_from(std::string_view secret) {
    start_sodium();
    HashKey key{};
    ::crypto_generichash(key.data(), key.size(), bytes_of(secret), secret.size(), nullptr, 0);
    return key;
}

std::uint64_t keyed_hash64(const HashKey& key, std::string_view bytes) {
    static_assert(sizeof(HashKey) == crypto_shorthash_siphash24_KEYBYTES);
    start_sodium();
    std::array<unsigned char, crypto_shorthash_siphash24_BYTES> hash{};
    ::crypto_shorthash_siphash24(hash.data(), bytes_of(bytes), bytes.size(), key.data());
    return boost::endian::load_little_u64(hash.data());
}

std::uint64_t keyed_sha1(const HashKey& key, std::string_view bytes) {
    // OpenSSL would otherwise look the algorithm up at each call.
    static EVP_MD* const sha1 = ::EVP_MD_fetch(nullptr, "SHA1", nullptr);  // NOLINT(*-non-const-global-variables)
    const std::string input = std::string(key.begin(), key.end()).append(bytes);
    std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
    if (::EVP_Digest(input.data(), input.size(), hash.data(), nullptr, sha1, nullptr) != 1)
        throw std::runtime_error("OpenSSL offers no SHA-1");
    return boost::endian::load_big_u64(hash.data());
}

std::string hmac_sha256(std::string_view secret, std::string_view bytes) {
    start_sodium();
    crypto_auth_hmacsha256_state state{};
    std::array<unsigned char, crypto_auth_hmacsha256_BYTES> hash{};
    ::crypto_auth_hmacsha256_init(&state, bytes_of(secret), secret.size());
    ::crypto_auth_hmacsha256_update(&state, bytes_of(bytes), bytes.size());
    ::crypto_auth_hmacsha256_final(&state, hash.data());
    return fmt::format("{:02x}", fmt::join(hash, ""));
}

}  // namespace mailweir

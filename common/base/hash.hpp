// The 64-bit XXH3 hash serves as the checksum of stored files and as a short name for long text. Its values are stored,
// so the algorithm must not change. It is not cryptographic.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace mailweir {

std::uint64_t hash64(std::string_view bytes);

// Returns the text itself if it fits max_length, and otherwise its start followed by the hash of all of it.
std::string shortened_by_hash(std::string_view text, std::size_t max_length);

// Computes hash64() of bytes that come in pieces.
class RunningHash {
public:
    RunningHash();
    void add(std::string_view bytes);
    [[nodiscard]] std::uint64_t value() const;

private:
    std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace mailweir

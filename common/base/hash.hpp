// XXH3, 64 bits: the checksum of stored files, and a stable short name for long text.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace mailweir {

std::uint64_t hash64(std::string_view bytes);

// The text, or if it is longer than that, its start and the hash of all of it.
std::string shortened_by_hash(std::string_view text, std::size_t max_length);

// hash64 of bytes that come in pieces.
class RunningHash {
public:
    RunningHash();
    void add(std::string_view bytes);
    [[nodiscard]] std::uint64_t value() const;

private:
    std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace mailweir

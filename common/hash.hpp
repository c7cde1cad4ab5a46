// XXH3, 64 bits: the checksum of stored files, and a stable short name for long text.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

struct XXH3_state_s;

namespace mailweir {

std::uint64_t hash64(std::string_view bytes);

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

#include "common/base/hash.hpp"

#include <new>

#include <fmt/format.h>
#include <xxhash.h>

namespace mailweir {

std::uint64_t hash64(std::string_view bytes) {
    return XXH3_64bits(bytes.data(), bytes.size());
}

std::string shortened_by_hash(std::string_view text, std::size_t max_length) {
    if (text.size() <= max_length) return std::string(text);
    const std::string suffix = fmt::format("~{:016x}", hash64(text));
    return std::string(text.substr(0, max_length - suffix.size())) + suffix;
}

RunningHash::RunningHash() : state_(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
    if (!state_) throw std::bad_alloc();
    XXH3_64bits_reset(state_.get());
}

void RunningHash::add(std::string_view bytes) {
    XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

std::uint64_t RunningHash::value() const {
    return XXH3_64bits_digest(state_.get());
}

}  // namespace mailweir

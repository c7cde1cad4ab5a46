// Random tokens serve as IDs and secrets. They come from the kernel's generator, so they cannot be guessed.
#pragma once

#include <string>
#include <string_view>

namespace mailweir {

// Digits and capitals in ascending order, without the letters that are easily misread.
constexpr std::string_view token_alphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

// Each character carries five bits. The length may be 256 at most.
std::string random_token(std::size_t length);

}  // namespace mailweir

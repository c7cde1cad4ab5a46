#pragma once

#include <string>
#include <string_view>

namespace mailweir {

// Digits and capitals in ascending order, without the letters that are easily misread.
constexpr std::string_view token_alphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

// Unguessable, with five bits in each character.
std::string random_token(std::size_t length);

}  // namespace mailweir

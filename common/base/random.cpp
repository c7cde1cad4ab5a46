#include "common/base/random.hpp"

#include <unistd.h>

#include "common/base/file.hpp"

namespace mailweir {

std::string random_token(std::size_t length) {
    std::string token(length, '\0');
    if (::getentropy(token.data(), token.size()) != 0) throw_errno("get random bytes from", "the kernel");
    for (char& c : token) c = token_alphabet[static_cast<unsigned char>(c) % token_alphabet.size()];
    return token;
}

}  // namespace mailweir

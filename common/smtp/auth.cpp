#include "common/smtp/auth.hpp"

#include <algorithm>

#include <openssl/evp.h>

namespace mailweir {
namespace {

std::string sasl_base64(std::string_view bytes) {
    std::string encoded((bytes.size() + 2) / 3 * 4, '\0');
    ::EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                      reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
    return encoded;
}

}  // namespace

AuthScript AuthScript::of(const RelayLogin& login, const Extensions& offered) {
    if (offered.auth.contains("plain")) return {"AUTH PLAIN", {sasl_base64('\0' + login.user + '\0' + login.password)}};
    if (offered.auth.contains("login")) return {"AUTH LOGIN", {sasl_base64(login.user), sasl_base64(login.password)}};
    throw StreamError("the relay offers neither AUTH PLAIN nor AUTH LOGIN");
}

Reply without_secrets(Reply reply, const RelayLogin& login, const AuthScript& script) {
    // only the start is compared, since the server may cut its quotation short
    constexpr std::size_t compared_length = 8;
    const auto quotes = [&](const std::string& secret) {
        return std::ranges::any_of(reply.lines, [&](const std::string& line) {
            return line.find(secret.substr(0, compared_length)) != std::string::npos;
        });
    };
    if (quotes(login.password) || quotes(script.answers.back())) reply.lines = {reply.status() + " (text withheld)"};
    return reply;
}

}  // namespace mailweir

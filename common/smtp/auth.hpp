// What to say in order to log in to a relay (RFC 4954).
#pragma once

#include "common/smtp/commands.hpp"
#include "common/smtp/relay.hpp"

namespace mailweir {

struct AuthScript {
    // Takes PLAIN, or else LOGIN. Throws StreamError if neither is on offer.
    static AuthScript of(const RelayLogin& login, const Extensions& offered);

    std::string command;
    std::vector<std::string> answers;  // one for each challenge; they hold the password
};

// The reply, fit for a log: some servers quote a line that they do not understand.
Reply without_secrets(Reply reply, const RelayLogin& login, const AuthScript& script);

}  // namespace mailweir

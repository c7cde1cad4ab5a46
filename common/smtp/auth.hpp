// This works out the lines that log in to a relay with SMTP AUTH (RFC 4954), and keeps the password out of the log. It
// does no I/O.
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

// Returns the reply, without its text if that quotes the password: some servers echo a line that they do not
// understand.
Reply without_secrets(Reply reply, const RelayLogin& login, const AuthScript& script);

}  // namespace mailweir

// An account's second factor is a code of six digits that changes every 30 seconds, as in RFC 6238 (TOTP).
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/time.hpp"

namespace mailweir {

// What an authenticator app needs to be told.
struct TotpEnrolment {
    static TotpEnrolment of(const std::string& secret, const std::string& account, const std::string& host);

    std::string key;                   // the secret in base 32, for typing
    std::string uri;                   // otpauth://...
    std::vector<std::string> qr_code;  // of the URI: a row each, with "1" for a dark square and "0" for a light one
};

std::string new_totp_secret();

// Returns the number of the 30 seconds that the code is for, if those are these, the last or the next. Blanks in the
// code are ignored.
std::optional<std::int64_t> totp_step_of(const std::string& secret, std::string code, TimePoint now);

}  // namespace mailweir

// An Identity is one [[identity]] of the config: it trusts a program that submits without a login, such as a webmail,
// to say whose mail it is. That mail is then the login's for all of mailweir, and for nobody else.
#pragma once

#include "limiter/rules/condition.hpp"

namespace mailweir {

// Dovecot's Sieve puts this header on top of the mail that it redirects. It names the mailbox.
constexpr std::string_view sieve_header = "x-sieve-redirected-from";

struct Identity {
    Condition when;
    Condition exempt;
    KeyField login_from;  // the sender, or a header
    std::optional<KeyField> client_from;

    // Until the headers are known, true means only that it may.
    [[nodiscard]] bool trusts(const Origin& origin, bool headers_known) const {
        return when.tally(origin, headers_known).all && !exempt.tally(origin, headers_known).any;
    }
    // Returns each field that it reads.
    [[nodiscard]] Per fields() const;
    // Whether an MTA's log, which has neither headers nor ports, shows enough to name the login.
    [[nodiscard]] bool shows_in_logs() const;
    bool operator==(const Identity&) const = default;
};

// Whether some mail that comes in this way could name a login, whatever its sender and its headers are.
bool may_trust(const std::vector<Identity>& identities, const Message& way_in);

// Whether this header shows that the mail has come over SMTP from elsewhere. A sieve_header below it is not this
// site's.
bool is_hop_header(std::string_view name, std::string_view value);

// Gives mail without a login that of the first identity which trusts it and finds one. `redirected_by` is the value of
// its sieve_header, if any. Redirected mail has an outsider's sender and headers, so only that value is believed then.
void identify(const std::vector<Identity>& identities, Message& message, const AddressOptions& options,
              std::string_view redirected_by = {});

}  // namespace mailweir

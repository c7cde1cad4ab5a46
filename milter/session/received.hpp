// Both MTAs hide their own Received header from milters, so a held message lacks it. These functions write it again in
// the MTA's own words, so that whatever the site does to the MTA's header happens to this one too.
#pragma once

#include <string>

#include "spool/envelope.hpp"

namespace mailweir {

// What Postfix's header needs that the envelope does not have.
struct PostfixTrace {
    std::string mail_name;
    bool names_login = false;  // smtpd_sasl_authenticated_header
    bool names_tls = false;    // smtpd_tls_received_header
    std::string tls_version;   // empty without TLS
    std::string cipher;
    std::string cipher_bits;
};

// Returns WayIn::received. It lacks the uid behind the sendmail command and the TLS key exchange, which Postfix does
// not tell a milter.
std::string postfix_received(const Envelope& envelope, const PostfixTrace& trace);
// Returns WayIn::received, from the text that Sendmail has made of its template.
std::string sendmail_received(std::string_view expanded);

}  // namespace mailweir

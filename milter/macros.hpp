// What the MTA tells through macros, and where Postfix and Sendmail mean different things by them.
#pragma once

#include <string>

#include "delayq/spool/envelope.hpp"

struct smfi_str;

namespace mailweir {

class Macros {
public:
    explicit Macros(smfi_str* context) : context_(context) {}

    // While negotiating: asks for all that the other methods read, whatever the MTA is configured to send.
    void request() const;

    [[nodiscard]] std::string queue_id() const { return value("i"); }
    // At MAIL: the login, the listener and the MTA's name. The client's address has to be in the envelope.
    void complete(Envelope& envelope) const;
    // At RCPT: where Sendmail would deliver. It keeps one recipient for each target. Empty on Postfix, which keeps all.
    [[nodiscard]] std::string target() const;
    // At the end of the message: whether a ruleset or an earlier filter has put it in Sendmail's quarantine.
    [[nodiscard]] bool is_quarantined() const { return !value("{quarantine}").empty(); }

private:
    [[nodiscard]] std::string value(std::string name) const;
    // Postfix lets its operator choose the value of `v`, but has no {opMode}.
    [[nodiscard]] bool is_sendmail() const { return !value("{opMode}").empty(); }

    smfi_str* context_;
};

}  // namespace mailweir

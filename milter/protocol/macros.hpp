// What the MTA tells through macros, and where Postfix and Sendmail mean different things by them.
#pragma once

#include <string>

#include "milter/session/mta_facts.hpp"

struct smfi_str;

namespace mailweir {

class Macros final : public MtaFacts {
public:
    explicit Macros(smfi_str* context) : context_(context) {}

    // While negotiating: asks for all that the other methods read, whatever the MTA is configured to send.
    void request() const;

    [[nodiscard]] std::string queue_id() const { return value("i"); }
    // At MAIL: the login, the listener and the MTA's name. The client's address has to be in the envelope.
    void complete(Envelope& envelope) const;
    // At RCPT: where Sendmail would deliver. It keeps one recipient for each target. Empty on Postfix, which keeps all.
    [[nodiscard]] std::string target() const;

    [[nodiscard]] bool is_quarantined() const override { return !value("{quarantine}").empty(); }
    void complete_for_hold(Envelope& envelope) const override;
    [[nodiscard]] bool can_remove_recipients(const Envelope& envelope) const override;

private:
    [[nodiscard]] std::string value(std::string name) const;
    // Postfix lets its operator choose the value of `v`, but has no {opMode}.
    [[nodiscard]] bool is_sendmail() const { return !value("{opMode}").empty(); }

    smfi_str* context_;
};

}  // namespace mailweir

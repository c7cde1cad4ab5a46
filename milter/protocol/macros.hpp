// Macros reads what the MTA tells a milter through its macros, and hides where Postfix and Sendmail mean different
// things by them. It is valid only within the callback that made it.
#pragma once

#include <string>

#include "limiter/decision/coverage.hpp"
#include "milter/session/mta_facts.hpp"

struct smfi_str;

namespace mailweir {

class Macros final : public MtaFacts {
public:
    explicit Macros(smfi_str* context) : context_(context) {}

    // Call this while negotiating. It asks for all the macros that the other methods read, whatever the MTA is
    // configured to send.
    void request() const;

    [[nodiscard]] std::string queue_id() const { return value("i"); }
    // Call this at MAIL. It fills in the login, the listener and the MTA's name. The envelope must have the client's
    // address.
    void complete(Envelope& envelope) const;
    // Call this at RCPT. It returns where Sendmail would deliver (see targets.hpp), or "" on Postfix.
    [[nodiscard]] std::string target() const;
    // Where the MTA would send the last recipient, before its aliases.
    [[nodiscard]] Destination destination() const;

    [[nodiscard]] bool is_quarantined() const override { return !value("{quarantine}").empty(); }
    [[nodiscard]] bool spaces_retries(const Message& message) const override { return !message.local || is_sendmail(); }
    void complete_for_hold(Envelope& envelope) const override;
    [[nodiscard]] bool can_remove_recipients(const Envelope& envelope) const override;

private:
    [[nodiscard]] std::string value(std::string name) const;
    // Whether smtpd_hide_client_session applies. `way_in` is the value of the macro that setup defines.
    [[nodiscard]] bool hides_client(std::string_view way_in, const Message& message) const;
    // Postfix lets its operator choose the value of `v`, but has no {opMode}.
    [[nodiscard]] bool is_sendmail() const { return !value("{opMode}").empty(); }

    smfi_str* context_;
};

}  // namespace mailweir

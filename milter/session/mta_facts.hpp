// MtaFacts is what a Transaction asks of the MTA at the end of a message, so that it need not know libmilter. Most of
// it is asked only about mail that is held, so that other mail does not pay for it.
#pragma once

#include "spool/envelope.hpp"

namespace mailweir {

class MtaFacts {
public:
    virtual ~MtaFacts() = default;

    // Whether a ruleset or an earlier filter has put the message in Sendmail's quarantine.
    [[nodiscard]] virtual bool is_quarantined() const = 0;
    // Whether mail that is tempfailed waits somewhere that spaces out its tries. See deferral.hpp for other mail.
    [[nodiscard]] virtual bool spaces_retries(const Message& message) const = 0;
    // Adds what only a release needs, such as the way in.
    virtual void complete_for_hold(Envelope& envelope) const = 0;
    // Whether the MTA can be trusted to drop single recipients of this message. The envelope has to be complete.
    [[nodiscard]] virtual bool can_remove_recipients(const Envelope& envelope) const = 0;
};

}  // namespace mailweir

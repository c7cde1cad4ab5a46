#include "milter/protocol/steps.hpp"

#include <libmilter/mfapi.h>

namespace mailweir {

unsigned long steps_for(const Needs& needs, bool on_unix_socket) {
    const bool body = needs.content || needs.size;
    unsigned long steps = SMFIP_NOEOH | SMFIP_NOUNKNOWN | SMFIP_HDR_LEADSPC;
    if (!needs.content) steps |= SMFIP_NOHELO;
    if (!body) steps |= SMFIP_NOBODY;
    if (!body && !needs.headers) steps |= SMFIP_NOHDRS;
    // Over TCP, a step without a reply stalls Postfix for 40 ms on a delayed ACK. So does declining DATA, whose macros
    // it sends all the same.
    if (!on_unix_socket) return steps;
    steps |= SMFIP_NODATA | SMFIP_NR_CONN | SMFIP_NR_HELO | SMFIP_NR_HDR | SMFIP_NR_BODY;
    if (!needs.answer_to_mail) steps |= SMFIP_NR_MAIL;
    if (!needs.answer_to_rcpt) steps |= SMFIP_NR_RCPT;
    return steps;
}

Needs needs_met_by(unsigned long steps) {
    const auto without = [&](unsigned long flags) { return (steps & flags) == 0; };
    return {.headers = without(SMFIP_NOHDRS),
            .size = without(SMFIP_NOHDRS | SMFIP_NOBODY),
            .content = without(SMFIP_NOHDRS | SMFIP_NOBODY | SMFIP_NOHELO),
            .answer_to_mail = without(SMFIP_NR_MAIL),
            .answer_to_rcpt = without(SMFIP_NR_RCPT)};
}

}  // namespace mailweir

#include "delayq/delivery/outgoing.hpp"

#include <fmt/format.h>

#include "common/mail/trace.hpp"
#include "common/net/network.hpp"
#include "delayq/delivery/report.hpp"
#include "spool/attempt_file.hpp"

namespace mailweir {
namespace {

// Where the MTA's own wording cannot be used. It names no recipient, since any may be a Bcc.
std::string short_received(const Envelope& envelope, bool names_client) {
    const Message& message = envelope.message;
    std::string text;
    if (names_client && !message.local && Network::parse(message.connected_client()))
        text += trace_client(envelope.helo, envelope.client_name, message.connected_client()) + "\r\n\t";
    text += fmt::format("by {} (mailweir)", trace_word(envelope.mta_name));
    if (!message.local) text += message.sasl_login().empty() ? " with ESMTP" : " with ESMTPA";
    return text + fmt::format(" id {};\r\n\t{}", trace_word(envelope.queue_id), rfc5322(envelope.arrived));
}

// The header for the first hop. Sendmail has already left out what its site hides. On Postfix that is the work of the
// site's header checks, which only a twin runs, so any other relay is not shown the client.
std::string first_received(const Envelope& envelope, bool to_twin) {
    const WayIn& way_in = envelope.way_in;
    if (way_in.received.empty()) return short_received(envelope, !way_in.hides_client);
    if (way_in.service.empty() || to_twin) return fmt::format("{} ({})", way_in.received, held_comment);
    return short_received(envelope, false);
}

// A relay writes the client that XCLIENT names into its own Received header. Where a site has twins, only they have the
// settings of the way in; without twins, the relay is the listener that the site has set up for the purpose.
bool may_tell_client(const Envelope& envelope, bool to_twin) {
    const WayIn& way_in = envelope.way_in;
    return !envelope.message.local && (to_twin || way_in.service.empty() || !way_in.hides_client);
}

}  // namespace

Outgoing outgoing_for(const Delivery& delivery, std::shared_ptr<SpoolFile> stored, bool to_twin,
                      const std::string& own_name) {
    const Envelope& envelope = delivery.entry.envelope;
    const Message& message = envelope.message;
    Outgoing outgoing{.text = fmt::format("{}: {}\r\n", attempt_header, delivery.secret)};
    if (delivery.standing.returning) {
        outgoing.recipients = {{delivery.report_to}};
        outgoing.options.requiretls = envelope.options.requiretls;  // it quotes the headers: RFC 8689, section 5
        outgoing.text += report_on(delivery, stored->headers(), own_name);
        return outgoing;
    }
    if (may_tell_client(envelope, to_twin))
        outgoing.client = {message.connected_client(),        envelope.client_name, envelope.client_port, envelope.helo,
                           std::string(message.sasl_login()), envelope.client_ptr};
    outgoing.sender = message.sender;
    outgoing.options = envelope.options;
    for (const std::uint32_t recipient : delivery.recipients)
        outgoing.recipients.push_back({message.recipients.at(recipient), envelope.recipient_options.at(recipient)});
    if (to_twin && delivery.recipients.size() < message.recipients.size()) outgoing.all_recipients = message.recipients;
    outgoing.eight_bit = envelope.eight_bit;
    outgoing.text += "Received: " + first_received(envelope, to_twin) + "\r\n";
    outgoing.stored = std::move(stored);
    return outgoing;
}

}  // namespace mailweir

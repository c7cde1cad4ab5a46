#include "delayq/outgoing.hpp"

#include <fmt/format.h>

#include "common/network.hpp"
#include "common/text.hpp"
#include "delayq/report.hpp"
#include "delayq/spool/attempt.hpp"

namespace mailweir {
namespace {

// Whatever a client calls itself, it stays one word of the header.
std::string trace_word(std::string_view text) {
    std::string word(text.substr(0, 255));
    for (char& c : word)
        if (!is_word({&c, 1}, ".-_:[]")) c = '?';
    return word.empty() ? "unknown" : word;
}

// The MTA hides its own from milters. This one names no recipient, since any may be a Bcc.
std::string received_header(const Envelope& envelope) {
    const Message& message = envelope.message;
    std::string header = "Received: ";
    if (const auto client = Network::parse(message.client); client && !message.local)
        header += fmt::format("from {} ({} [{}{}])\r\n\t", trace_word(envelope.helo), trace_word(envelope.client_name),
                              client->is_ipv4() ? "" : "IPv6:", client->text());
    header += fmt::format("by {} (mailweir)", trace_word(envelope.mta_name));
    if (!message.local) header += message.user.empty() ? " with ESMTP" : " with ESMTPA";
    return header + fmt::format(" id {};\r\n\t{}\r\n", trace_word(envelope.queue_id), rfc5322(envelope.arrived));
}

}  // namespace

Outgoing outgoing_for(const Delivery& delivery, const Path& spool_file) {
    const Envelope& envelope = delivery.entry.envelope;
    const Message& message = envelope.message;
    auto stored = std::make_shared<SpoolFile>(spool_file);
    Outgoing outgoing{.text = fmt::format("{}: {}\r\n", attempt_header, delivery.secret)};
    if (delivery.standing.returning) {
        outgoing.recipients = {{message.sender}};
        outgoing.text += report_on(delivery, stored->headers());
        return outgoing;
    }
    if (!message.local)
        outgoing.client = {message.client, envelope.client_name, envelope.client_port, envelope.helo, message.user};
    outgoing.sender = message.sender;
    outgoing.options = envelope.options;
    for (const std::uint32_t recipient : delivery.recipients)
        outgoing.recipients.push_back({message.recipients.at(recipient), envelope.recipient_options.at(recipient)});
    outgoing.eight_bit = envelope.eight_bit;
    outgoing.text += received_header(envelope);
    outgoing.stored = std::move(stored);
    return outgoing;
}

}  // namespace mailweir

#include "milter/session/received.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "common/mail/trace.hpp"

namespace mailweir {
namespace {

// Replaces control characters and those in `others` with "?", so that a client's text cannot break the header.
std::string masked(std::string_view text, std::string_view others) {
    std::string safe(text.substr(0, 500));
    std::ranges::replace_if(safe, [&](char c) { return is_control(c) || others.find(c) != others.npos; }, '?');
    return safe;
}

std::string client_lines(const Envelope& envelope, const PostfixTrace& trace) {
    const Message& message = envelope.message;
    // A milter is given the address in brackets for a client that has no name.
    const std::string name = envelope.client_name.starts_with('[') ? "unknown" : envelope.client_name;
    std::string text = trace_client(envelope.helo.empty() ? name : envelope.helo, name, message.connected_client());
    if (!trace.tls_version.empty() && trace.names_tls)
        text += fmt::format("\r\n\t(using {0} with cipher {1} ({2}/{2} bits))\r\n\t(No client certificate requested)",
                            trace_word(trace.tls_version), trace_word(trace.cipher), trace_word(trace.cipher_bits));
    if (!message.sasl_login().empty() && trace.names_login)
        text += fmt::format("\r\n\t(Authenticated sender: {})", masked(message.sasl_login(), "()\\"));
    return text;
}

// RFC 3848 and RFC 6531.
std::string protocol_word(const Envelope& envelope, const PostfixTrace& trace) {
    return fmt::format("{}{}{}", envelope.options.smtputf8 ? "UTF8SMTP" : "ESMTP", trace.tls_version.empty() ? "" : "S",
                       envelope.message.sasl_login().empty() ? "" : "A");
}

}  // namespace

std::string postfix_received(const Envelope& envelope, const PostfixTrace& trace) {
    const Message& message = envelope.message;
    const std::string by = fmt::format("by {} ({})", trace_word(envelope.mta_name), masked(trace.mail_name, ""));
    const std::string id = trace_word(envelope.queue_id);
    const std::string date = rfc5322(envelope.arrived);
    if (envelope.way_in.service == pickup_service) return fmt::format("{}\r\n\tid {}; {}", by, id, date);

    const std::string text = envelope.way_in.hides_client
                                 ? fmt::format("{} id {}", by, id)
                                 : fmt::format("{}\r\n\t{} with {} id {}", client_lines(envelope, trace), by,
                                               protocol_word(envelope, trace), id);
    if (message.recipients.size() > 1) return text + ";\r\n\t" + date;
    return text + fmt::format("\r\n\tfor <{}>; {}", masked(message.recipients.front(), ""), date);
}

std::string sendmail_received(std::string_view expanded) {
    std::vector<std::string> lines;
    for (const std::string_view line : split(expanded, '\n'))
        if (!trim(line).empty()) lines.push_back(masked(trim(line), ""));
    return fmt::to_string(fmt::join(lines, "\r\n\t"));
}

}  // namespace mailweir

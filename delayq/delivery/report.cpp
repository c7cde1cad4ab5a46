#include "delayq/delivery/report.hpp"

#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>

#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "common/mail/mime.hpp"

namespace mailweir {
namespace {

constexpr std::size_t max_field_length = 900;

// RFC 6533's ASCII form of an international address.
std::string typed_address(const std::string& mailbox) {
    if (is_ascii(mailbox)) return "rfc822; " + mailbox;
    std::string escaped = "utf-8; ";
    for (const char32_t point : boost::locale::conv::utf_to_utf<char32_t>(mailbox)) {
        if (point > U' ' && point < U'\x7f' && point != U'\\' && point != U'+' && point != U'=')
            escaped += static_cast<char>(point);
        else
            escaped += fmt::format("\\x{{{:02X}}}", static_cast<std::uint32_t>(point));
    }
    return escaped;
}

void add_field(std::string& out, std::string_view name, std::string_view value) {
    if (!value.empty()) out += fmt::format("{}: {}\r\n", name, printable_ascii(value, max_field_length));
}

std::string explanation(const Delivery& delivery, const std::string& host) {
    std::string text = fmt::format(
        "This is the mail system at {}.\r\n\r\n"
        "Your message was held here, and could not be delivered to the recipients\r\n"
        "below. Its headers are attached.\r\n\r\n",
        host);
    for (const std::uint32_t recipient : delivery.recipients)
        text += fmt::format("<{}>:\r\n    {}\r\n", printable(delivery.entry.envelope.message.recipients.at(recipient)),
                            printable(delivery.entry.reasons.at(recipient).text));
    return text;
}

std::string delivery_status(const Delivery& delivery, const std::string& host) {
    const Envelope& envelope = delivery.entry.envelope;
    std::string fields;
    add_field(fields, "Original-Envelope-Id", from_xtext(envelope.options.envid));
    add_field(fields, "Reporting-MTA", "dns; " + host);
    add_field(fields, "Arrival-Date", rfc5322(envelope.arrived));
    add_field(fields, "X-Mailweir-Queue-ID", envelope.queue_id);
    for (const std::uint32_t recipient : delivery.recipients) {
        const Reason& reason = delivery.entry.reasons.at(recipient);
        fields += "\r\n";
        add_field(fields, "Original-Recipient", from_xtext(envelope.recipient_options.at(recipient).orcpt));
        add_field(fields, "Final-Recipient", typed_address(envelope.message.recipients.at(recipient)));
        add_field(fields, "Action", "failed");
        add_field(fields, "Status", reason.status);
        add_field(fields, "Diagnostic-Code", (reason.from_relay ? "smtp; " : "X-Mailweir; ") + reason.text);
    }
    return fields;
}

}  // namespace

std::string report_on(const Delivery& delivery, std::string_view original_headers, const std::string& own_name) {
    const Envelope& envelope = delivery.entry.envelope;
    const std::string host = is_word(envelope.mta_name, ".-") ? envelope.mta_name : own_name;
    const std::string token = random_token(20);
    return fmt::format(
        "From: Mail Delivery System <MAILER-DAEMON@{host}>\r\n"
        "To: <{sender}>\r\n"
        "Subject: Undelivered mail returned to sender\r\n"
        "Date: {date}\r\n"
        "Message-ID: <{token}@{host}>\r\n"
        "Auto-Submitted: auto-replied\r\n"
        "MIME-Version: 1.0\r\n"
        "Content-Type: multipart/report; report-type=delivery-status;\r\n"
        "\tboundary=\"=_{token}\"\r\n"
        "\r\n"
        "--=_{token}\r\n"
        "Content-Type: text/plain; charset=utf-8\r\n"
        "Content-Transfer-Encoding: quoted-printable\r\n"
        "\r\n"
        "{explanation}\r\n"
        "--=_{token}\r\n"
        "Content-Type: message/delivery-status\r\n"
        "\r\n"
        "{status}\r\n"
        "--=_{token}\r\n"
        "Content-Type: text/rfc822-headers\r\n"
        "Content-Transfer-Encoding: quoted-printable\r\n"
        "\r\n"
        "{headers}\r\n"
        "--=_{token}--\r\n",
        fmt::arg("host", host), fmt::arg("sender", printable(delivery.report_to)),
        fmt::arg("date", rfc5322(delivery.started)), fmt::arg("token", token),
        fmt::arg("explanation", quoted_printable(explanation(delivery, host))),
        fmt::arg("status", delivery_status(delivery, host)), fmt::arg("headers", quoted_printable(original_headers)));
}

}  // namespace mailweir

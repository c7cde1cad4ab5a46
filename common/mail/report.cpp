#include "common/mail/report.hpp"

#include "common/base/hash.hpp"
#include "common/base/text.hpp"
#include "common/mail/mime.hpp"
#include "common/mail/mime_parts.hpp"

namespace mailweir {
namespace {

std::string_view in_angle_brackets(std::string_view value) {
    const std::size_t open = value.find('<');
    if (open == std::string_view::npos) return trim(value);
    return trim(value.substr(open + 1, value.find('>', open) - open - 1));
}

// "rfc822; bob@example.net", or "smtp; 550 No such user"
std::string_view after_type(std::string_view field) {
    return trim(field.substr(field.find(';') + 1));
}

void add_address(std::string_view field, MailReport::Recipient& recipient) {
    constexpr std::size_t longest_address = 320;
    const std::string_view address = in_angle_brackets(field);
    if (!address.empty() && address.size() <= longest_address) recipient.addresses.emplace_back(address);
}

// The fields of the message and of each recipient are blocks with blank lines between them.
void add_failed_recipients(std::string_view status, MailReport& report) {
    constexpr std::size_t max_recipients = 1000;
    constexpr std::size_t max_reply = 1000;
    while (!status.empty() && report.recipients.size() < max_recipients) {
        const MimePart block(status);
        status = block.body;
        if (!lower_case(header_in(block.headers, "Action")).starts_with("failed")) continue;
        MailReport::Recipient& recipient = report.recipients.emplace_back();
        for (const char* name : {"Original-Recipient", "Final-Recipient"})
            add_address(after_type(header_in(block.headers, name)), recipient);
        const std::string_view diagnosis = after_type(header_in(block.headers, "Diagnostic-Code")).substr(0, max_reply);
        if (diagnosis.size() > 3 && parse_number(diagnosis.substr(0, 3)))
            recipient.reply = diagnosis;
        else
            recipient.reply.append("550 ")
                .append(header_in(block.headers, "Status").substr(0, max_reply))
                .append(" ")
                .append(diagnosis);
    }
}

// Other types of feedback say that mail is no spam, or has failed its authentication.
bool is_complaint(std::string_view fields) {
    const std::string type = lower_case(header_in(fields, "Feedback-Type"));
    return type == "abuse" || type == "fraud" || type == "virus";
}

}  // namespace

bool is_type_of_report(std::string_view content_type) {
    constexpr std::string_view type = "multipart/report";
    return equal_ignoring_case(trim(content_type).substr(0, type.size()), type);
}

MailReport read_report(std::string_view message) {
    message = message.substr(0, max_report_size);
    MailReport report;
    for (const MimePart& part : mime_parts_of(message)) {
        if (!part.type.starts_with("message/") && part.type != "text/rfc822-headers") continue;
        const std::string bytes = part.bytes(max_report_size);
        if (part.type.ends_with("delivery-status")) {
            if (report.recipients.empty()) add_failed_recipients(bytes, report);
        } else if (part.type == "message/feedback-report") {
            if (!report.recipients.empty() || !is_complaint(bytes)) continue;
            report.is_complaint = true;
            add_address(header_in(bytes, "Original-Rcpt-To"), report.recipients.emplace_back());
        } else {
            const MimePart original(bytes);
            report.message_id = bare_message_id(header_in(original.headers, "Message-ID"));
            if (report.is_complaint) add_address(header_in(original.headers, "To"), report.recipients.front());
            break;
        }
    }
    if (report.message_id.empty()) report.recipients.clear();
    return report;
}

std::string bare_message_id(std::string_view value) {
    constexpr std::size_t longest_kept = 200;
    return shortened_by_hash(in_angle_brackets(value), longest_kept);
}

}  // namespace mailweir

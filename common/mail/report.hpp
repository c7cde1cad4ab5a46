// read_report() reads a delivery report (RFC 3464) or a complaint (RFC 5965). Anybody can write one, so all that it
// returns is only a claim.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mailweir {

// Only this much of a report is read. The original's body comes last, and is not needed.
constexpr std::size_t max_report_size = 128UL * 1024;

struct MailReport {
    struct Recipient {
        std::vector<std::string>
            addresses;      // that the report has for it, the original one first; a complaint may have none
        std::string reply;  // why it has failed, from a code on; "" in a complaint
    };

    bool is_complaint = false;
    std::string message_id;             // of the original, as bare_message_id() has it
    std::vector<Recipient> recipients;  // that have failed or complained; none if it is no such report
};

// Whether a message with this Content-Type may be a report.
bool is_type_of_report(std::string_view content_type);
// Lines must end with CRLF.
MailReport read_report(std::string_view message);

// Returns a Message-ID without its brackets and its comments, and shortened if it is very long.
std::string bare_message_id(std::string_view value);

}  // namespace mailweir

#include "cli/text/queue_text.hpp"

#include <unistd.h>

#include <boost/describe/enum_to_string.hpp>

#include "common/base/text.hpp"
#include "delayq/spool/spool_file.hpp"

namespace mailweir {
namespace {

constexpr std::string_view row_format = "{:<16}  {:<8}  {:>6}  {:<20}  {:<20}  {}\n";

const char* state_name(MailState state) {
    return boost::describe::enum_to_string(state, "");
}

std::string bracketed(const std::vector<std::string>& mailboxes, std::size_t most) {
    std::vector<std::string> shown;
    for (std::size_t i = 0; i < std::min(mailboxes.size(), most); ++i)
        shown.push_back('<' + printable(mailboxes[i]) + '>');
    if (mailboxes.size() > most) shown.push_back(fmt::format("and {} more", mailboxes.size() - most));
    return fmt::to_string(fmt::join(shown, " "));
}

void print_why(const Listing& mail, std::string_view indent, std::size_t most_holds) {
    for (std::size_t i = 0; i < std::min(mail.holds.size(), most_holds); ++i) {
        const auto& [rule, key] = mail.holds[i];
        fmt::print("{}held by {}{}\n", indent, rule, key.empty() ? "" : " for " + printable(key));
    }
    if (!mail.reason.empty()) fmt::print("{}({})\n", indent, printable(mail.reason));
}

// Line ends and tabs keep their meaning.
std::string printable_lines(std::string_view text) {
    std::vector<std::string> lines;
    for (std::string_view line : split(text, '\n')) {
        if (line.ends_with('\r')) line.remove_suffix(1);
        std::vector<std::string> cells;
        for (const std::string_view cell : split(line, '\t')) cells.push_back(printable(cell));
        lines.push_back(fmt::to_string(fmt::join(cells, "\t")));
    }
    return fmt::to_string(fmt::join(lines, "\n"));
}

}  // namespace

Json json_of(const Listing& mail) {
    Json holds = Json::array();
    for (const auto& [rule, key] : mail.holds) holds.push_back({{"rule", rule}, {"key", key}});
    return {{"id", mail.id},
            {"queue_id", mail.queue_id},
            {"sender", mail.sender},
            {"recipients", mail.recipients},
            {"size", mail.size},
            {"holds", holds},
            {"arrived", rfc3339(mail.arrived)},
            {"due", mail.due ? Json(rfc3339(*mail.due)) : Json()},
            {"state", state_name(mail.state)},
            {"reason", mail.reason}};
}

Json json_of(const Details& details, std::string_view headers) {
    Json object = json_of(details.whole);
    object["user"] = details.envelope.message.user;
    object["client"] = details.envelope.message.client;
    object["service"] = details.envelope.way_in.service;
    object["attempts"] = Json::array();
    for (const Attempt& attempt : details.attempts)
        object["attempts"].push_back(
            {{"time", rfc3339(attempt.time)}, {"relay", attempt.relay}, {"result", attempt.result}});
    object["headers"] = headers;
    return object;
}

void print_table_heading() {
    fmt::print(row_format, "ID", "STATE", "SIZE", "ARRIVED", "DUE", "SENDER");
}

void print_table_row(const Listing& mail) {
    constexpr std::size_t most_shown = 3;
    fmt::print(row_format, mail.id, state_name(mail.state), format_size(mail.size), rfc3339(mail.arrived),
               mail.due ? rfc3339(*mail.due) : "-", bracketed({mail.sender}, 1));
    fmt::print("    to {}\n", bracketed(mail.recipients, most_shown));
    print_why(mail, "    ", most_shown);
}

void print_details(const Details& details, std::string_view headers) {
    const auto field = [](std::string_view name, std::string_view value) {
        if (!value.empty()) fmt::print("{:<10} {}\n", name, printable(value));
    };
    const Envelope& envelope = details.envelope;
    const Message& message = envelope.message;
    field("ID", envelope.id);
    field("Queue ID", envelope.queue_id);
    field("Arrived", rfc3339(envelope.arrived));
    field("Size", counted(message.size, "byte"));
    field("Client",
          message.local ? "the sendmail command" : fmt::format("{} [{}]", envelope.client_name, message.client));
    field("Service", envelope.way_in.service);
    field("Login", message.user);
    field("Sender", '<' + message.sender + '>');
    for (const Listing& part : details.parts) {
        field("To", bracketed(part.recipients, part.recipients.size()));
        const std::string_view indent = "           ";
        fmt::print("{}{}{}\n", indent, state_name(part.state), part.due ? ", due " + rfc3339(*part.due) : "");
        print_why(part, indent, part.holds.size());
    }
    for (const Attempt& attempt : details.attempts)
        field("Attempt", fmt::format("{} at {}: {}", rfc3339(attempt.time), attempt.relay, attempt.result));
    fmt::print("\n{}", printable_lines(headers));
}

void print_raw(const Path& spool_file) {
    SpoolFile file(spool_file);
    const bool on_terminal = ::isatty(STDOUT_FILENO) != 0;
    while (!file.at_end()) {
        const std::string piece = file.read();
        fmt::print("{}", on_terminal ? printable_lines(piece) : piece);
    }
}

}  // namespace mailweir

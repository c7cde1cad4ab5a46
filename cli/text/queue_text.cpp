#include "cli/text/queue_text.hpp"

#include <unistd.h>

#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

constexpr std::string_view mail_row_format = "{:<16}  {:<8}  {:>6}  {:<20}  {:<20}  {}\n";

std::string bracketed(const std::vector<std::string>& mailboxes, std::size_t most) {
    std::vector<std::string> shown;
    for (std::size_t i = 0; i < std::min(mailboxes.size(), most); ++i)
        shown.push_back('<' + printable(mailboxes[i]) + '>');
    if (mailboxes.size() > most) shown.push_back(fmt::format("and {} more", mailboxes.size() - most));
    return fmt::to_string(fmt::join(shown, " "));
}

void print_holds_and_reason(const Listing& mail, std::string_view indent, std::size_t most_holds) {
    for (std::size_t i = 0; i < std::min(mail.holds.size(), most_holds); ++i) {
        const auto& [rule, key] = mail.holds[i];
        fmt::print("{}held by {}{}\n", indent, rule, key.empty() ? "" : " for " + printable(key));
    }
    if (!mail.reason.empty()) fmt::print("{}({})\n", indent, printable(mail.reason));
}

std::string outlook_in_words(const Outlook& outlook) {
    std::string words = outlook.place ? fmt::format("number {} in line", *outlook.place) : "";
    if (outlook.expected) words += ", expected " + rfc3339(*outlook.expected);
    if (outlook.expires) words += ", will expire " + rfc3339(*outlook.expires);
    return words;
}

// Escapes control characters, but for line ends and tabs.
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

void print_mail_heading() {
    fmt::print(mail_row_format, "ID", "STATE", "SIZE", "ARRIVED", "DUE", "SENDER");
}

void print_mail_row(const Listing& mail) {
    constexpr std::size_t most_shown = 3;
    fmt::print(mail_row_format, mail.id, state_name(mail), format_size(mail.size), rfc3339(mail.arrived),
               mail.due ? rfc3339(*mail.due) : "-", bracketed({mail.sender}, 1));
    fmt::print("    to {}\n", bracketed(mail.recipients, most_shown));
    if (!mail.subject.empty()) fmt::print("    about {}\n", in_quotes(mail.subject));
    print_holds_and_reason(mail, "    ", most_shown);
    if (!mail.priority.empty()) fmt::print("    priority {}\n", mail.priority);
    if (mail.outlook.place) fmt::print("    {}\n", outlook_in_words(mail.outlook));
    if (const auto& deletion = mail.deletion)
        fmt::print("    deleted by {} at {}, as {} in the audit; kept until {}\n", printable(deletion->by),
                   rfc3339(deletion->time), deletion->audit_id, rfc3339(deletion->kept_until));
}

void print_message_details(const MessageDetails& shown) {
    const auto& [details, headers] = shown;
    const auto field = [](std::string_view name, std::string_view value) {
        if (!value.empty()) fmt::print("{:<10} {}\n", name, printable(value));
    };
    const Envelope& envelope = details.envelope;
    const Message& message = envelope.message;
    field("ID", envelope.id);
    field("Queue ID", envelope.queue_id);
    field("Node", details.whole.node);
    field("Arrived", rfc3339(envelope.arrived));
    field("Size", counted(message.size, "byte"));
    field("Client", message.local ? "the sendmail command"
                                  : fmt::format("{} [{}]", envelope.client_name, message.connected_client()));
    field("For client", message.trusted_client.empty() ? "" : message.client);
    field("Service", envelope.way_in.service);
    field("Login", message.user + (message.is_identified ? ", by an [[identity]]" : ""));
    field("Sender", '<' + message.sender + '>');
    field("Subject", details.whole.subject);
    field("Priority", details.whole.priority);
    field("Outlook", outlook_in_words(details.whole.outlook));
    for (const Listing& part : details.parts) {
        field("To", bracketed(part.recipients, part.recipients.size()));
        const std::string_view indent = "           ";
        fmt::print("{}{}{}\n", indent, state_name(part), part.due ? ", due " + rfc3339(*part.due) : "");
        print_holds_and_reason(part, indent, part.holds.size());
    }
    for (const Attempt& attempt : details.attempts)
        field("Attempt", fmt::format("{} at {}: {}", rfc3339(attempt.time), attempt.relay, attempt.result));
    fmt::print("\n{}", printable_lines(headers.value_or("")));
}

void print_raw_piece(std::string_view piece) {
    if (::isatty(STDOUT_FILENO) != 0)
        fmt::print("{}", printable_lines(piece));
    else
        fmt::print("{}", piece);
}

void print_key_totals(const std::vector<KeyTotals>& by_key, std::size_t most) {
    constexpr std::string_view row = "{:>8}  {:>10}  {:>6}  {:>6}  {:<20}  {}\n";
    if (!by_key.empty()) fmt::print(row, "MESSAGES", "RECIPIENTS", "SIZE", "FROZEN", "OLDEST", "KEY");
    for (const KeyTotals& sum : std::span(by_key).first(std::min(most, by_key.size())))
        fmt::print(row, sum.messages, sum.recipients, format_size(sum.size), sum.frozen, rfc3339(sum.oldest),
                   sum.key.empty() ? "-" : printable(sum.key));
    if (by_key.size() > most) fmt::print("and {}; --by-key lists all\n", counted(by_key.size() - most, "more key"));
}

void print_groups(const std::vector<GroupTotals>& groups) {
    constexpr std::string_view row = "{:>8}  {:>10}  {:>6}  {:<{}}  {}\n";
    const std::size_t width = groups.empty() ? 0 : groups.front().name.size();
    if (!groups.empty()) fmt::print(row, "MESSAGES", "RECIPIENTS", "SIZE", "GROUP", width, "IN COMMON");
    for (const GroupTotals& sum : groups)
        fmt::print(row, sum.messages, sum.recipients, format_size(sum.size), sum.name, width,
                   sum.value.empty() ? "-" : printable(sum.value));
}

void print_list_total(const QueueListResult& result, const Selection& selection) {
    if (result.messages > 0)
        return fmt::print("{}, {}\n", counted(result.messages, "message"), format_size(result.size));
    if (selection.deleted) return fmt::print("No {}deleted mail is kept.\n", has_filter(selection) ? "such " : "");
    fmt::print("{}\n", has_filter(selection) ? "No held mail matches." : "No mail is held.");
    if (const auto& user = selection.user; user && is_word(*user, ".-") && user->find('.') != std::string::npos)
        fmt::print("For the logins of a domain, use --user @{}\n", *user);
    if (const auto& subject = selection.subject; subject && subject->find('*') == std::string::npos)
        fmt::print("For a part of a subject, use --subject {}\n", printable(shell_word('*' + *subject + '*')));
}

std::string_view action_label(QueueAction action) {
    switch (action) {
    case QueueAction::release: return "Released";
    case QueueAction::remove: return "Deleted";
    case QueueAction::bounce: return "Returning";
    case QueueAction::hold: return "Held";
    case QueueAction::flush: return "Ended the wait of";
    case QueueAction::restore: return "Restored";
    case QueueAction::list: break;
    }
    return "Found";
}

std::vector<std::string> notes_on_other_mail(const MailTotals& totals) {
    std::vector<std::string> notes;
    if (totals.partial > 0)
        notes.push_back(fmt::format("This is only a part of {}: the mail for {} stays as it is.",
                                    counted(totals.partial, "message"),
                                    counted(totals.other_recipients, "other recipient")));
    if (totals.remainders > 0)
        notes.push_back(
            fmt::format("This includes the rest of {} already released, sent or removed for other recipients.",
                        counted(totals.remainders, "message")));
    if (totals.uncounted > 0)
        notes.push_back(fmt::format("More mail has come to match since the count, and is left alone: {}.",
                                    counted(totals.uncounted, "message")));
    return notes;
}

std::vector<std::string> notes_on_action(const MailTotals& totals, const QueueActionRequest& request) {
    std::vector<std::string> notes = notes_on_other_mail(totals);
    if (request.action == QueueAction::remove && totals.restorable < totals.messages)
        notes.push_back(totals.restorable == 0
                            ? "That cannot be undone."
                            : fmt::format("Of those, {} cannot be restored.", totals.messages - totals.restorable));
    return notes;
}

void print_action_total(const QueueActionResult& result, const QueueActionRequest& request) {
    const std::string messages = counted(result.totals.messages, "message");
    if (request.dry_run)
        fmt::print("Would {} {}.\n", command_name(request.action), messages);
    else
        fmt::print("{} {}.\n", action_label(request.action), messages);
    for (const std::string& note : notes_on_other_mail(result.totals)) fmt::print("{}\n", note);
    if (request.dry_run || request.action != QueueAction::remove || result.totals.restorable == 0) return;
    // It goes to standard error, so that what a script reads stays one line.
    fmt::print(stderr, "mailweir: {} stays on disk for {}. To undo: mailweir queue restore --audit-id {}\n",
               result.totals.restorable < result.totals.messages ? "some of it" : "it",
               format_duration(result.totals.keep_deleted), result.audit_id);
}

void print_delays(const std::vector<DelayReport>& reports, const std::string& who) {
    if (reports.empty())
        fmt::print("No mail is held for {}. For mail that has left or was refused, see: mailweir trace {}\n",
                   printable(who), printable(shell_word(who)));
    for (const DelayReport& report : reports) {
        if (&report != &reports.front()) fmt::print("\n");
        for (const std::string& sentence : report.sentences) fmt::print("{}\n", printable(sentence));
        if (report.may_be_approved) fmt::print("{}\n", printable(advice_on_approval(report)));
        if (report.delay.state == MailState::frozen && !report.incident.empty())
            fmt::print(
                "If the account is stolen, delete the thief's mail first. To tell it apart: mailweir queue list "
                "--key {} --group-by client\n",
                printable(shell_word(report.incident)));
        if (!report.command.empty())
            fmt::print("To free {}: {}\n", report.delay.messages == 1 ? "it" : "them", printable(report.command));
    }
}

void print_pause_result(const PauseResult& result) {
    fmt::print("The queue {} {}.\n", result.changed ? "is now" : "was already", result.paused ? "paused" : "running");
}

}  // namespace mailweir

// Prints the results of `mailweir queue` as text on standard output. Control characters are escaped in all that a
// sender wrote, so that held mail cannot take over the operator's terminal.
#pragma once

#include "admin/queue/queue_types.hpp"
#include "admin/queue/why_admin.hpp"

namespace mailweir {

void print_mail_heading();
void print_mail_row(const Listing& mail);
void print_message_details(const MessageDetails& shown);
// Prints part of a stored message byte for byte, unless standard output is a terminal.
void print_raw_piece(std::string_view piece);

// Prints a table of the first `most` keys, and says how many more there are.
void print_key_totals(const std::vector<KeyTotals>& by_key, std::size_t most);
void print_groups(const std::vector<GroupTotals>& groups);
void print_list_total(const QueueListResult& result, const Selection& selection);

// The words that go before a count of messages, such as "Deleted".
std::string_view action_label(QueueAction action);
// Returns a sentence for each kind of mail that an action leaves beside what it touches, before it or after it.
std::vector<std::string> notes_on_other_mail(const MailTotals& totals);
// The same, and what of a delete could not be undone.
std::vector<std::string> notes_on_action(const MailTotals& totals, const QueueActionRequest& request);
void print_action_total(const QueueActionResult& result, const QueueActionRequest& request);
void print_delays(const std::vector<DelayReport>& reports, const std::string& who);
void print_pause_result(const PauseResult& result);

}  // namespace mailweir

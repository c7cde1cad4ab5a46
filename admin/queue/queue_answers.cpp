// The JSON fields and the CSV of the answers on held mail.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "admin/json/csv.hpp"
#include "admin/queue/queue_admin.hpp"

namespace mailweir {

void describe(const CounterId& counter, JsonFields& fields) {
    fields.add("rule", counter.rule);
    fields.add("key", counter.key);
}

void describe(const Listing& mail, JsonFields& fields) {
    fields.set_name("Mail");
    fields.add("id", mail.id);
    fields.add("queue_id", mail.queue_id, "The MTA's");
    fields.add("sender", mail.sender);
    fields.add("recipients", mail.recipients);
    fields.add("size", mail.size);
    fields.add("holds", mail.holds);
    fields.add("arrived", mail.arrived);
    fields.add("due", mail.due, "The earliest that it may go");
    fields.add("state",
               OneOf{state_name(mail), {"paced", "delayed", "retrying", "manual", "frozen", "failed", "deleted"}});
    fields.add("reason", mail.reason);
    fields.add("subject", mail.subject);
    fields.add("user", mail.user);
    fields.add("client", mail.client);
    fields.add("priority", null_if_empty(mail.priority), "The name of its `[[priority]]`");
    fields.add("place", mail.outlook.place, "In line for the rule and key that keep it waiting the longest, from 1");
    fields.add("expected", mail.outlook.expected,
               "When it will leave if no new mail comes; null if not known, or never");
    fields.add("will_expire", mail.outlook.expires.has_value(), "It will not get room within its lifetime");
    fields.add("node", null_if_empty(mail.node),
               "That holds it, or has listed it from a shared queue; null without Redis");
    fields.add("deleted",
               nested_or_null(mail.deletion,
                              [](const Deletion& deletion, JsonFields& deleted) {
                                  deleted.add("time", deletion.time);
                                  deleted.add("by", deletion.by);
                                  deleted.add("audit_id", deletion.audit_id);
                                  deleted.add("kept_until", deletion.kept_until, "Unless room is needed sooner");
                              }),
               "Null for held mail");
}

std::string mail_as_csv(const std::vector<Listing>& mail, bool with_headings) {
    std::string csv =
        with_headings
            ? csv_heading("id,queue_id,arrived,state,due,user,sender,recipients,subject,client,size,holds,reason")
            : "";
    for (const Listing& one : mail) {
        std::string holds;
        for (const auto& [rule, key] : one.holds) holds += fmt::format("{}{} {}", holds.empty() ? "" : ", ", rule, key);
        csv += csv_row({one.id, one.queue_id, rfc3339(one.arrived), state_name(one), one.due ? rfc3339(*one.due) : "",
                        one.user, one.sender, fmt::to_string(fmt::join(one.recipients, " ")), one.subject, one.client,
                        std::to_string(one.size), holds, one.reason});
    }
    return csv;
}

void describe(const TouchedMail& touched, JsonFields& fields) {
    describe(touched.mail, fields);
    fields.set_name("TouchedMail");
    fields.add("action", command_name(touched.action));
    fields.add("dry_run", touched.dry_run);
    fields.add("other_recipients", touched.mail.other_recipients);
    fields.add("is_remainder", touched.mail.is_remainder);
}

void describe(const MailTotals& totals, JsonFields& fields) {
    fields.add("messages", totals.messages);
    fields.add("recipients", totals.recipients);
    fields.add("partial", totals.partial, "Of the messages, those that stay for other recipients");
    fields.add("other_recipients", totals.other_recipients, "How many those recipients are");
    fields.add("remainders", totals.remainders, "Of the messages, those released or gone for others");
    fields.add("uncounted", totals.uncounted, "Other messages that match, but are not in `up_to`");
    fields.add("restorable", totals.restorable, "Of the messages, those that a delete keeps for `restore`");
    fields.add("keep_deleted", std::chrono::ceil<std::chrono::seconds>(totals.keep_deleted).count(),
               "For how many seconds");
}

void describe(const Attempt& attempt, JsonFields& fields) {
    fields.add("time", attempt.time);
    fields.add("relay", attempt.relay);
    fields.add("result", attempt.result);
}

void describe(const MessageDetails& message, JsonFields& fields) {
    describe(message.details.whole, fields);
    fields.set_name("Message");
    fields.add("service", message.details.envelope.way_in.service);
    fields.add("attempts", message.details.attempts);
    fields.add("headers", message.headers, "Null but for an admin");
}

void describe(const KeyTotals& totals, JsonFields& fields) {
    fields.add("key", totals.key);
    fields.add("messages", totals.messages);
    fields.add("recipients", totals.recipients);
    fields.add("size", totals.size);
    fields.add("frozen", totals.frozen);
    fields.add("oldest", totals.oldest);
}

void describe(const GroupTotals& totals, JsonFields& fields) {
    fields.set_name("Group");
    fields.add("group", totals.name, "For the selector `group`");
    fields.add("value", totals.value);
    fields.add("example", totals.example, "The oldest message's subject");
    fields.add("messages", totals.messages);
    fields.add("recipients", totals.recipients);
    fields.add("size", totals.size);
    fields.add("frozen", totals.frozen);
    fields.add("oldest", totals.oldest);
}

void describe(const MessageText::Part& part, JsonFields& fields) {
    fields.add("type", part.type);
    fields.add("name", part.name);
    fields.add("size", part.size);
}

void describe(const MessageText& text, JsonFields& fields) {
    fields.set_name("MessageText");
    fields.add("text", text.text, "Its plain parts, or else the words of its HTML; and those of enclosed messages");
    fields.add("is_from_html", text.is_from_html, "Each link is then followed by its target in angle brackets");
    fields.add("is_cut", text.is_cut);
    fields.add("parts", text.parts);
}

void describe(const PauseResult& result, JsonFields& fields) {
    fields.set_name("Pause");
    fields.add("paused", result.paused);
    fields.add("changed", result.changed);
}

}  // namespace mailweir

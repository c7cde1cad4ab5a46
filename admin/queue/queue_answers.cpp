// The JSON fields of the answers on held mail.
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
    fields.add("state", mail.state);
    fields.add("reason", mail.reason);
    fields.add("subject", mail.subject);
    fields.add("user", mail.user);
    fields.add("client", mail.client);
    fields.add("priority", null_if_empty(mail.priority), "The name of its `[[priority]]`");
    fields.add("place", mail.outlook.place, "In line for the rule and key that keep it waiting the longest, from 1");
    fields.add("expected", mail.outlook.expected,
               "When it will leave if no new mail comes; null if not known, or never");
    fields.add("will_expire", mail.outlook.expires.has_value(), "It will not get room within its lifetime");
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
    fields.add("text", text.text, "The first plain part that is no attachment");
    fields.add("is_cut", text.is_cut);
    fields.add("parts", text.parts);
}

void describe(const PauseResult& result, JsonFields& fields) {
    fields.add("paused", result.paused);
    fields.add("changed", result.changed);
}

}  // namespace mailweir

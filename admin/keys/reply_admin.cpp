#include "admin/keys/reply_admin.hpp"

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/control/call.hpp"
#include "providers/status.hpp"

namespace mailweir {

ReplyExplanation explain_reply(const maillog::ReplyTable& table, const ReplyQuestion& question) {
    using Status = maillog::DeliveryAttempt::Status;
    const std::string_view text = trim(question.reply);
    maillog::DeliveryAttempt attempt =
        maillog::postfix_attempt_that_goes_on(
            {},
            text.substr(is_digit(text.empty() ? '0' : text.front()) ? 0 : std::min(text.find("host "), text.size())))
            .value_or(maillog::DeliveryAttempt{.reply = std::string(text)});
    const std::uint64_t code = parse_number(attempt.reply.substr(0, 3)).value_or(0);
    if (code < 400 || code >= 600)
        throw Failure(EX_USAGE,
                      R"(give the reply from its code on, which begins with 4 or 5, as in "550 5.1.1 No such user")");
    attempt.status = code < 500 ? Status::deferred : Status::bounced;
    attempt.sender = question.sender;
    const maillog::ReplyMeaning meaning = table.meaning_of(attempt);
    return {.kind = meaning.kind,
            .text = meaning.text,
            .glob = std::string(meaning.glob),
            .heading = std::string(meaning.heading),
            .is_failure = meaning.blame >= OutcomeKind::failed,
            .is_deferral = meaning.blame == OutcomeKind::deferred,
            .marks_bounced = meaning.blame == OutcomeKind::dead,
            .cuts_pace = meaning.is_throttling(),
            .counts_in_share = attempt.status == Status::deferred && meaning.may_show_overload()};
}

ReplyExplanation ReplyAdmin::explain(const ReplyQuestion& question) const {
    ControlClient milter = milter_client();
    return explain_reply(call(milter, AskReplyTable()), question);
}

Parameters<ReplyQuestion> reply_parameters() {
    return {
        {{.name = "reply", .placeholder = "TEXT", .help = "A receiver's reply, from its code on", .is_required = true},
         &ReplyQuestion::reply},
        {{"sender", "ADDRESS", "The envelope's sender, whose domain the reply may name"}, &ReplyQuestion::sender}};
}

void describe(const ReplyExplanation& explanation, JsonFields& fields) {
    fields.set_name("ReplyExplanation");
    fields.add("kind", explanation.kind);
    fields.add("text", explanation.text, "The reply as it was compared");
    fields.add("glob", null_if_empty(explanation.glob), "The first that matches");
    fields.add("heading", null_if_empty(explanation.heading), "Where that glob stands");
    fields.add("is_failure", explanation.is_failure, "It counts towards the sender's `failures`");
    fields.add("is_deferral", explanation.is_deferral, "It counts towards the sender's `deferrals`");
    fields.add("marks_bounced", explanation.marks_bounced, "The condition `bounced` then holds for the recipient");
    fields.add("cuts_pace", explanation.cuts_pace, "It makes keys back off at once");
    fields.add("counts_in_share", explanation.counts_in_share, "Many such deferrals make keys back off");
}

}  // namespace mailweir

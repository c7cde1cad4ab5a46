// The command that tells how a receiver's reply is classed, and why.
#pragma once

#include "admin/admin.hpp"
#include "maillog/reply_table.hpp"

namespace mailweir {

struct ReplyQuestion {
    std::string reply;   // as the receiver gave it, or as a line of Postfix's log has it from "host" on
    std::string sender;  // whose domain the reply may name
};

struct ReplyExplanation {
    maillog::ReplyKind kind = maillog::ReplyKind::unknown;
    std::string text;  // as it was compared
    std::string glob;
    std::string heading;
    bool is_failure = false;
    bool is_deferral = false;
    bool marks_bounced = false;
    bool cuts_pace = false;
    bool counts_in_share = false;
};

// Throws EX_USAGE unless the reply has a code of a refusal.
ReplyExplanation explain_reply(const maillog::ReplyTable& table, const ReplyQuestion& question);

class ReplyAdmin : Admin {
public:
    explicit ReplyAdmin(Admin admin) : Admin(std::move(admin)) {}

    // By the running milter's table.
    [[nodiscard]] ReplyExplanation explain(const ReplyQuestion& question) const;
};

Parameters<ReplyQuestion> reply_parameters();
void describe(const ReplyExplanation& explanation, JsonFields& fields);

}  // namespace mailweir

// These functions build the text of SMTP commands, without line ends. Arguments that a sender wrote are encoded or left
// out, so that they cannot inject a command. Mailboxes are not: check them with is_sendable() first.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/smtp/reply.hpp"
#include "common/smtp/transaction.hpp"

namespace mailweir {

// What the reply to EHLO offers.
struct Extensions {
    static Extensions of(const Reply& ehlo);

    bool pipelining = false;
    bool eight_bit_mime = false;
    bool smtputf8 = false;
    bool dsn = false;
    bool starttls = false;
    bool requiretls = false;
    bool verp = false;
    bool vrfy = false;
    std::set<std::string> auth;     // mechanisms, in lower case
    std::set<std::string> xclient;  // attributes, in lower case
};

// Whether the mailbox can stand between angle brackets in a command.
bool is_sendable(std::string_view mailbox);

// Returns the extension that the message needs and the relay lacks, or "". Content is never converted to do without
// one.
std::string missing_extension(const Outgoing& outgoing, const Extensions& offered);

// The fallback stands in for a name that is empty or cannot be sent.
std::string ehlo_command(std::string_view name, std::string_view fallback);
// They set every attribute on offer, since one that is left out carries over from the last message. There are several
// only if one would be too long.
std::vector<std::string> xclient_commands(const ClientIdentity& client, const Extensions& offered);
std::string mail_command(const Outgoing& outgoing, const Extensions& offered);
std::string rcpt_command(const Outgoing::Recipient& recipient, const Extensions& offered);

}  // namespace mailweir

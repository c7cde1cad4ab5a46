#include "common/smtp/client.hpp"

#include <algorithm>

#include "common/base/text.hpp"
#include "common/mail/mime.hpp"
#include "common/net/network.hpp"
#include "common/smtp/auth.hpp"
#include "common/smtp/data_encoder.hpp"

namespace mailweir {
namespace {

using Fate = TransactionResult::Fate;
using End = TransactionResult::End;

// This is few enough that the replies fit in the socket's buffer while we are still sending.
constexpr std::size_t max_pipelined = 50;
constexpr Duration max_wait_for_greeting = std::chrono::seconds(30);

TransactionResult::OfRecipient judged_by(const Reply& reply, Fate on_success) {
    const Fate on_failure = reply.is_permanent() ? Fate::refused : Fate::deferred;
    return {reply.is_success() ? on_success : on_failure, {reply.status(), reply.text(), true}};
}

TransactionResult::OfRecipient judged_by_refusal_of_rcpt(Reply reply, bool any_accepted) {
    if (reply.code == 552) reply.code = 452;  // RFC 5321, 4.5.3.1.10
    TransactionResult::OfRecipient fate = judged_by(reply, Fate::deferred);
    // A relay that gives no enhanced status most likely means "too many recipients" by a 452 after it has accepted
    // some.
    if (any_accepted && reply.code == 452 && reply.status() == "4.0.0") fate.reason.status = too_many_recipients;
    return fate;
}

[[noreturn]] void throw_out_of_turn(const Reply& reply) {
    throw StreamError("the relay replies out of turn: " + reply.text());
}

bool is_on_this_host(const Endpoint& address) {
    return address.is_unix() || is_loopback_address(address.host) || equal_ignoring_case(address.host, "localhost");
}

// Postfix takes REQUIRETLS only over TLS. It also reads the request from this header, which is how it gets it back from
// a content filter.
void move_requiretls_to_header(Outgoing& outgoing) {
    constexpr std::string_view name = "Require-TLS-ESMTP";
    outgoing.options.requiretls = false;
    const std::string headers = outgoing.stored ? outgoing.stored->headers() : "";
    if (!equal_ignoring_case(trim(header_in(headers, name)), "yes"))
        outgoing.text.insert(0, std::string(name) + ": yes\r\n");
}

}  // namespace

// Builds the TransactionResult. A recipient is open until something settles its fate.
class SmtpClient::Progress {
public:
    explicit Progress(std::size_t recipients) : fates_(recipients) {}

    [[nodiscard]] bool is_open(std::size_t recipient) const { return !fates_[recipient]; }
    [[nodiscard]] std::vector<std::size_t> open_recipients() const {
        std::vector<std::size_t> open;
        for (std::size_t i = 0; i < fates_.size(); ++i)
            if (is_open(i)) open.push_back(i);
        return open;
    }
    [[nodiscard]] bool any_open() const {
        return std::find(fates_.begin(), fates_.end(), std::nullopt) != fates_.end();
    }
    void settle(std::size_t recipient, const TransactionResult::OfRecipient& fate) { fates_[recipient] = fate; }

    void settle_rest(const TransactionResult::OfRecipient& fate) {
        for (auto& own : fates_)
            if (!own) own = fate;
    }

    // Applies a reply about the whole message to all open recipients.
    void settle_rest(const Reply& reply) {
        if (!reply.is_success() && !reply.is_permanent() && any_open()) end_with(End::relay_failed, reply.text());
        settle_rest(judged_by(reply, Fate::delivered));
    }

    void break_off(End end, const std::string& trouble) {
        end_with(end, trouble);
        settle_rest({Fate::deferred, {"4.4.2", trouble, false}});
    }

    TransactionResult finish() && {
        for (auto& fate : fates_) result_.recipients.push_back(fate.value_or(TransactionResult::OfRecipient()));
        return std::move(result_);
    }

    bool dot_sent = false;

private:
    void end_with(End end, const std::string& trouble) {
        result_.end = end;
        result_.trouble = trouble;
    }

    std::vector<std::optional<TransactionResult::OfRecipient>> fates_;
    TransactionResult result_;
};

Task<void> SmtpClient::open() {
    const Duration timeout = std::min(relay_.timeout, max_wait_for_greeting);
    const std::optional<RelayTls>& tls = relay_.tls;
    co_await channel_.connect(relay_.address, timeout);
    if (tls && tls->implicit) co_await channel_.start_tls(tls->name, tls->trust, timeout);
    const Reply greeting = co_await channel_.receive(timeout);
    trace("received", greeting.text());
    if (greeting.code != 220) throw StreamError("the relay greets with " + greeting.text());
    co_await say_hello("");
    if (tls && !tls->implicit) co_await upgrade_to_tls(timeout);
    if (tls && tls->login) co_await log_in(*tls->login);
    reusable_ = true;
}

Task<void> SmtpClient::upgrade_to_tls(Duration timeout) {
    if (!offered_.starttls) throw StreamError("the relay does not offer STARTTLS");
    const Reply reply = co_await command("STARTTLS");
    if (reply.code != 220) throw StreamError("the relay answers STARTTLS with " + reply.text());
    co_await channel_.start_tls(relay_.tls->name, relay_.tls->trust, timeout);
    co_await say_hello("");
}

Task<void> SmtpClient::log_in(const RelayLogin& login) {
    const AuthScript script = AuthScript::of(login, offered_);
    Reply reply = co_await command(script.command);
    for (const std::string& answer : script.answers) {
        if (reply.code != 334) break;
        const std::string line = answer + "\r\n";
        trace("sent", "(withheld)");
        co_await channel_.send(line, relay_.timeout);
        reply = co_await channel_.receive(relay_.timeout);
        reply = without_secrets(std::move(reply), login, script);
        trace("received", reply.text());
    }
    if (reply.code != 235) throw StreamError("the relay refuses the login of " + login.user + " with " + reply.text());
}

Task<TransactionResult> SmtpClient::deliver(Outgoing outgoing, IsWanted is_wanted) {
    Progress progress(outgoing.recipients.size());
    reusable_ = has_replied_ = false;
    try {
        if (outgoing.options.requiretls && !offered_.requiretls && is_on_this_host(relay_.address))
            move_requiretls_to_header(outgoing);
        co_await transact(outgoing, progress, is_wanted);
    } catch (const DamagedFile& damage) {
        progress.break_off(End::damaged, damage.what());
    } catch (const StreamError& error) {
        const End early = transactions_ > 0 && !has_replied_ ? End::untried : End::relay_failed;
        progress.break_off(progress.dot_sent ? End::unanswered : early, error.what());
    } catch (const std::exception& error) {
        progress.break_off(End::answered, error.what());
    }
    ++transactions_;
    // If the relay no longer offers XCLIENT, the next message would go under this message's client.
    if (has_sent_xclient_ && offered_.xclient.empty()) reusable_ = false;
    // Unread input would be taken for a reply about the next message.
    if (channel_.has_input()) reusable_ = false;
    co_return std::move(progress).finish();
}

void SmtpClient::trace(std::string_view direction, std::string_view text) const {
    if (log_.debugs()) log_.debug("smtp", {{"relay", relay_.name}, {direction, text}});
}

std::string SmtpClient::traced_lines(std::span<const std::string> commands) const {
    std::string lines;
    for (const std::string& line : commands) {
        trace("sent", line);
        lines += line + "\r\n";
    }
    return lines;
}

Task<Reply> SmtpClient::receive(Duration timeout) {
    Reply reply = co_await channel_.receive(timeout);
    trace("received", reply.text());
    has_hung_up_ = reply.code == 421;
    if (has_hung_up_) throw StreamError("the relay hangs up with " + reply.text());
    // The operator can mend this, so it is no reason to return the mail.
    if (reply.code == 530) throw StreamError("the relay wants TLS or a login: " + reply.text());
    has_replied_ = true;
    co_return reply;
}

Task<Reply> SmtpClient::command(std::string line) {
    trace("sent", line);
    line += "\r\n";
    co_await channel_.send(line, relay_.timeout);
    co_return co_await receive(relay_.timeout);
}

Task<void> SmtpClient::say_hello(std::string name) {
    const Reply reply = co_await command(ehlo_command(name, relay_.own_name));
    if (!reply.is_success()) throw StreamError("the relay answers EHLO with " + reply.text());
    offered_ = Extensions::of(reply);
    if (!relay_.xclient) offered_.xclient.clear();
    if (!relay_.tls) offered_.requiretls = false;  // RFC 8689, 4.2.1
}

Task<void> SmtpClient::send_xclient(const ClientIdentity& client) {
    const std::vector<std::string> commands = xclient_commands(client, offered_);
    for (const std::string& xclient : commands) {
        has_sent_xclient_ = true;
        const Reply reply = co_await command(xclient);
        // Postfix greets anew with 220, and some other servers just say 250.
        if (reply.code != 220 && reply.code != 250) throw StreamError("the relay answers XCLIENT with " + reply.text());
        co_await say_hello(client.helo);
    }
}

Task<void> SmtpClient::transact(const Outgoing& outgoing, Progress& progress, const IsWanted& is_wanted) {
    for (std::size_t i = 0; i < outgoing.recipients.size(); ++i)
        if (!is_sendable(outgoing.sender) || !is_sendable(outgoing.recipients[i].mailbox))
            progress.settle(i, {Fate::refused, {"5.1.3", "an address cannot be written in an SMTP command", false}});
    // The operator can mend this, so it is no reason to return the mail.
    if (const std::string missing = missing_extension(outgoing, offered_); !missing.empty())
        progress.settle_rest(
            {Fate::deferred, {"4.6.3", "the relay lacks " + missing + ", which the message needs", false}});
    if (!progress.any_open()) {
        reusable_ = true;
        co_return;
    }
    co_await send_xclient(outgoing.client);
    const bool may_send = co_await send_envelope(outgoing, progress);
    if (may_send) co_await send_content(outgoing, progress, is_wanted);
}

// Sends MAIL, RCPT and DATA. Returns whether the content is to be sent.
Task<bool> SmtpClient::send_envelope(const Outgoing& outgoing, Progress& progress) {
    std::vector<std::string> commands{mail_command(outgoing, offered_)};
    std::vector<std::size_t> named = progress.open_recipients();
    for (const std::size_t i : named) commands.push_back(rcpt_command(outgoing.recipients[i], offered_));
    commands.emplace_back("DATA");

    const std::size_t batch = offered_.pipelining ? max_pipelined : 1;
    const bool verifies = offered_.vrfy && !outgoing.all_recipients.empty();
    std::size_t sent = 0;
    bool any_accepted = false;
    for (std::size_t at = 0; at < commands.size(); ++at) {
        const bool is_data = at + 1 == commands.size();
        if (is_data && verifies && any_accepted) co_await verify(outgoing.all_recipients);
        if (at == sent) {
            const bool data_waits = verifies && !is_data;
            sent = std::min(at + batch, commands.size() - std::size_t{data_waits});
            const std::string lines = traced_lines(std::span(commands).subspan(at, sent - at));
            co_await channel_.send(lines, relay_.timeout);
        }
        const Reply reply = co_await receive(relay_.timeout);
        if (is_data && reply.code == 354) co_return progress.any_open();
        if (reply.is_success() && !is_data) {
            any_accepted = at > 0;
            continue;
        }
        if (!reply.is_refusal()) throw_out_of_turn(reply);
        if (at == 0 || is_data) {
            progress.settle_rest(reply);
            break;
        }
        const TransactionResult::OfRecipient fate = judged_by_refusal_of_rcpt(reply, any_accepted);
        const bool has_too_many = any_accepted && fate.reason.status == too_many_recipients;
        progress.settle(named[at - 1], fate);
        // Defer the remaining recipients without sending them: Postfix hangs up on a client that goes on past its
        // limit.
        for (; has_too_many && commands.size() > sent + 1; named.pop_back()) {
            progress.settle(named.back(), fate);
            commands.erase(commands.end() - 2);
        }
    }
    co_return false;
}

// In Postfix, a recipient's FILTER, HOLD, REDIRECT or BCC acts on the whole message, so each part must get those of all
// recipients. VRFY runs the tables for an address within the transaction, without making it a recipient. A twin offers
// it only if it has such tables.
Task<void> SmtpClient::verify(const std::vector<std::string>& mailboxes) {
    for (const std::string& mailbox : mailboxes) {
        if (!is_sendable(mailbox)) continue;
        std::string line = "VRFY <" + mailbox + (offered_.smtputf8 && !is_ascii(mailbox) ? "> SMTPUTF8" : ">");
        const Reply reply = co_await command(std::move(line));
        if (!reply.is_success() && !reply.is_permanent())
            throw StreamError("the relay answers VRFY with " + reply.text());
    }
}

// Until the final dot is sent, dropping the connection cancels the message.
Task<void> SmtpClient::send_content(const Outgoing& outgoing, Progress& progress, const IsWanted& is_wanted) {
    DataEncoder encoder;
    std::string bytes;
    encoder.encode(outgoing.text, bytes);
    while (outgoing.stored) {
        encoder.encode(outgoing.stored->read(), bytes);
        if (outgoing.stored->at_end()) break;
        co_await channel_.send(std::exchange(bytes, {}), relay_.timeout);
    }
    bool wanted = true;
    if (is_wanted) wanted = co_await is_wanted();
    if (!wanted) {
        progress.break_off(End::untried, "withdrawn");
        co_return;
    }
    if (channel_.has_input()) throw StreamError("the relay replies before it has the message");
    encoder.finish(bytes);
    progress.dot_sent = true;
    co_await channel_.send(std::move(bytes), relay_.timeout);
    const Reply reply = co_await channel_.receive(2 * relay_.timeout);
    trace("received", reply.text());
    if (!reply.is_success() && !reply.is_refusal()) throw_out_of_turn(reply);
    progress.settle_rest(reply);
    reusable_ = reply.code != 421;
}

}  // namespace mailweir

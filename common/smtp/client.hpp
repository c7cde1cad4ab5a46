// An SmtpClient is one SMTP connection to a relay, which carries one message after another. It is asynchronous, and is
// used only on its executor's thread.
#pragma once

#include <functional>
#include <span>

#include "common/base/log.hpp"
#include "common/smtp/channel.hpp"
#include "common/smtp/commands.hpp"
#include "common/smtp/relay.hpp"

namespace mailweir {

class SmtpClient {
public:
    using IsWanted = std::function<Task<bool>()>;

    // The relay's timeout applies to each step. The reply to the final dot gets twice as long, because giving up there
    // may deliver the message twice.
    SmtpClient(const boost::asio::any_io_executor& executor, Relay relay)
        : channel_(executor), relay_(std::move(relay)) {}

    // Connects, says EHLO, and starts TLS and logs in if the relay is set up so. Throws StreamError.
    Task<void> open();
    // Its debug lines have the commands and the replies, but neither content nor password.
    void log_to(Log log) { log_ = std::move(log); }

    // Sends one message, and reports failures in the result instead of throwing. `is_wanted` is called just before the
    // final dot, and withdraws the message by returning false.
    Task<TransactionResult> deliver(Outgoing outgoing, IsWanted is_wanted = {});

    [[nodiscard]] bool is_reusable() const { return reusable_; }
    // How many times deliver() has been called.
    [[nodiscard]] unsigned transactions() const { return transactions_; }
    // Whether the relay has answered a command with 421.
    [[nodiscard]] bool has_hung_up() const { return has_hung_up_; }
    void quit() { channel_.send_without_waiting("QUIT\r\n"); }

private:
    class Progress;

    void trace(std::string_view direction, std::string_view text) const;
    [[nodiscard]] std::string traced_lines(std::span<const std::string> commands) const;
    Task<Reply> receive(Duration timeout);
    Task<Reply> command(std::string line);
    Task<void> say_hello(std::string name);
    Task<void> upgrade_to_tls(Duration timeout);
    Task<void> log_in(const RelayLogin& login);
    Task<void> send_xclient(const ClientIdentity& client);
    Task<void> transact(const Outgoing& outgoing, Progress& progress, const IsWanted& is_wanted);
    Task<bool> send_envelope(const Outgoing& outgoing, Progress& progress);
    Task<void> verify(const std::vector<std::string>& mailboxes);
    Task<void> send_content(const Outgoing& outgoing, Progress& progress, const IsWanted& is_wanted);

    Channel channel_;
    Relay relay_;
    Log log_{"delayq"};
    Extensions offered_;
    bool reusable_ = false;
    unsigned transactions_ = 0;
    bool has_hung_up_ = false;
    bool has_replied_ = false;  // in this transaction
    bool has_sent_xclient_ = false;
};

}  // namespace mailweir

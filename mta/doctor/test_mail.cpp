#include "mta/doctor/test_mail.hpp"

#include <thread>

#include <fmt/format.h>

#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "common/control/call.hpp"
#include "common/smtp/probe.hpp"
#include "delayq/protocol/requests.hpp"
#include "delayq/protocol/test_mail.hpp"
#include "mta/doctor/postfix_doctor.hpp"
#include "mta/sendmail/sendmail_cf.hpp"

namespace mailweir {
namespace {

constexpr Duration patience = std::chrono::seconds(15);

// Returns whether the condition came true in time.
bool comes_true(const std::function<bool()>& condition) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    return true;
}

std::string test_content(const std::string& sender, const std::string& recipient, const std::string& token) {
    return fmt::format(
        "From: <{}>\r\nTo: <{}>\r\nSubject: Test of mailweir\r\nDate: {}\r\nMessage-ID: <{}{}>\r\n"
        "Auto-Submitted: auto-generated\r\n{}: {}\r\n\r\n"
        "This message was sent by `mailweir doctor --test-mail`, which had it held and released.\r\n",
        sender, recipient, rfc5322(system_now()), random_token(20), sender.substr(sender.find('@')), test_header,
        token);
}

struct Journey {
    TestHold hold;
    TestRelease release;
};

// Throws Failure, or StreamError, with the step that failed.
Journey hold_and_release(const Config& config, const std::function<void(const std::string& token)>& submit) {
    ControlClient milter("milter", config.state.milter_control(), patience);
    ControlClient sidecar("delayq", config.state.delayq_control(), patience);
    QueueCommand list_nothing;
    list_nothing.after = "~";  // which sorts after every ID
    if (call(sidecar, list_nothing).paused) throw Failure(EX_TEMPFAIL, "the queue is paused");
    submit(call(milter, ExpectTestMail()));
    std::optional<TestHold> hold;
    if (!comes_true([&] { return (hold = call(milter, AskTestHold())).has_value(); }))
        throw Failure(EX_UNAVAILABLE, "the MTA took it, but did not show it to the milter");
    TestRelease release;
    if (!comes_true([&] { return (release = call(sidecar, AskTestRelease())).id == hold->id; }))
        release = {.reply = "the sidecar has not got as far as offering it to its relay"};
    if (release.delivered) return {*hold, release};
    try {
        call(sidecar, QueueCommand{.verb = QueueAction::remove, .selection = {.ids = {hold->id}}});
    } catch (const Failure& failure) {
        if (failure.exit_code() != EX_NOINPUT || !config.queue.shared) throw;
        return {*hold, {.relay = "of another node", .reply = "that node's log has the rest"}};
    }
    throw Failure(EX_UNAVAILABLE, fmt::format("it was held as {}, but not released: {}", hold->id, release.reply));
}

std::optional<Journey> follow(const Config& config, const std::string& recipient, Findings& findings,
                              const std::function<void(const std::string& token)>& submit) {
    try {
        Journey journey = hold_and_release(config, submit);
        const TestRelease& release = journey.release;
        findings.check(
            "test_mail",
            fmt::format("The test message {} to {} was held as {}, and released to {}: {}", journey.hold.queue_id,
                        recipient, journey.hold.id,
                        release.twin.empty() ? "relay " + release.relay : "the twin " + release.twin, release.reply));
        return journey;
    } catch (const std::runtime_error& error) {
        findings.check("test_mail");
        findings.problem(fmt::format("The test message to {} did not get through: {}", recipient, error.what()),
                         "mend what else is reported here; the MTA's log and mailweir's have the details");
        return std::nullopt;
    }
}

// The folder of Postfix's queue that has the message, or "" if it has left.
std::string queue_of(const Postfix& postfix, const std::string& id) {
    // It begins with "*** ENVELOPE RECORDS hold/ID ***".
    const std::string output = run_program(postfix.command("postcat", {"-eq", id})).output;
    const std::vector<std::string_view> words = items_of(output);
    return words.size() > 3 ? std::string(words[3].substr(0, words[3].find('/'))) : "";
}

// Postfix's own words on a delivery, from "to=" on; or "" if its log is not to be found.
std::string logged_status(const Postfix& postfix, const std::string& id) {
    const std::string& file = postfix.main("maillog_file").expanded;
    const bool has_journal = file.empty() && std::filesystem::exists("/run/systemd/journal");
    const Command recent = has_journal ? Command{"journalctl", "--quiet", "--facility=mail", "--since=-2min"}
                                       : Command{"tail", "-c", "10000000", file.empty() ? "/var/log/mail.log" : file};
    const std::string log = run_program(recent).output;
    const auto at = log.rfind(id + ": to=");
    if (at == std::string::npos) return "";
    const std::size_t start = at + id.size() + 2;
    return log.substr(start, log.find('\n', start) - start);
}

void report_fate(const Postfix& postfix, const std::string& id, Findings& findings) {
    std::string queue;
    std::string status;
    comes_true([&] {
        queue = queue_of(postfix, id);
        status = logged_status(postfix, id);
        return queue == "hold" || !status.empty();
    });
    findings.check("test_mail", fmt::format("Postfix has passed it on as {}: {}", id, status));
    if (queue == "hold")
        findings.warning(fmt::format("Postfix has put it into its hold queue as {}", id),
                         "if none of your tables should say HOLD for it, look for that ID in Postfix's log");
    else if (status.empty())
        findings.warning(fmt::format("Postfix has it as {}, but no delivery has shown in its log", id),
                         "look for that ID in Postfix's log, and in mailq");
    else if (status.find(" status=sent") == std::string::npos)
        findings.warning(fmt::format("Postfix has not delivered it as {}: {}", id, status),
                         "this is past mailweir, and other mail to that address would fare the same");
}

}  // namespace

std::string test_recipient(std::string_view text) {
    const std::vector<std::string_view> parts = split(text, '@');
    if (parts.size() != 2 || !is_word(parts[0], ".+-_='") || !is_word(parts[1], ".-") || text.starts_with('-'))
        throw BadValue(in_quotes(text) + " is not one plain address, such as you@example.org");
    return std::string(text);
}

void send_test_mail(const PostfixSite& site, const std::string& recipient, Findings& findings) {
    const Postfix& postfix = site.postfix();
    const std::string sender = "postmaster@" + postfix.main("myhostname").expanded;
    const auto journey = follow(site.config(), recipient, findings, [&](const std::string& token) {
        // Another MTA's sendmail command may come first in PATH.
        const Path program = Path(postfix.main("command_directory").expanded) / "sendmail";
        output_of({program, "-C", postfix.main("config_directory").expanded, "-i", "-f", sender, "--", recipient},
                  test_content(sender, recipient, token));
    });
    if (!journey || !journey->release.delivered) return;
    if (journey->release.twin.empty())
        findings.warning("The test message was held and released, but by no twin: " + journey->release.reply,
                         run_setup);
    const std::string& reply = journey->release.reply;
    if (const std::string lead = "queued as "; reply.find(lead) != std::string::npos)
        report_fate(postfix, reply.substr(reply.find(lead) + lead.size()), findings);
}

void send_test_mail(const Path& sendmail_cf, const Config& config, const std::string& recipient, Findings& findings) {
    follow(config, recipient, findings, [&](const std::string& token) {
        // The envelope has no sender, since Sendmail refuses one whose domain it cannot find.
        const std::string content = test_content("postmaster@" + config.hostname, recipient, token);
        send_once({.address = sendmail_way_in(sendmail_cf, config), .own_name = config.hostname, .xclient = false}, "",
                  recipient, content);
    });
}

}  // namespace mailweir

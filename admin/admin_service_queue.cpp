#include <unistd.h>

#include <iostream>

#include "admin/key_summary.hpp"
#include "cli/queue_commands.hpp"
#include "cli/text/queue_text.hpp"
#include "common/base/text.hpp"
#include "common/control/call.hpp"
#include "delayq/spool/spool_file.hpp"

namespace mailweir {
namespace {

struct Wording {
    std::string_view command;
    std::string_view done;
};

Wording wording_of(QueueAction verb) {
    switch (verb) {
    case QueueAction::release: return {"release", "Released"};
    case QueueAction::remove: return {"delete", "Deleted"};
    case QueueAction::bounce: return {"bounce", "Returning"};
    case QueueAction::hold: return {"hold", "Held"};
    case QueueAction::flush: return {"flush", "Ended the wait of"};
    case QueueAction::list: break;
    }
    return {"list", "Listed"};
}

bool has_filter(const Selection& selection) {
    return selection.key || selection.sender || selection.recipient || selection.rule || selection.older_than;
}

void confirm(std::string_view command, std::uint64_t messages) {
    const std::string what = fmt::format("{} {}", command, counted(messages, "message"));
    if (::isatty(STDIN_FILENO) == 0)
        throw Failure(EX_USAGE, fmt::format("this would {}, and there is no terminal to ask on: add --yes", what));
    fmt::print(stderr, "Really {}? [y/N] ", what);
    std::string answer;
    std::getline(std::cin, answer);
    answer = lower_case(trim(answer));
    if (answer != "y" && answer != "yes") throw Failure(EX_TEMPFAIL, "nothing was done");
}

// On a terminal, and only once the work has turned out to be long.
class WorkProgress {
public:
    WorkProgress() = default;
    WorkProgress(const WorkProgress&) = delete;
    WorkProgress& operator=(const WorkProgress&) = delete;
    ~WorkProgress() {
        if (shown_) std::cerr << "\r\x1b[K";
    }

    void update(std::string_view label, std::uint64_t messages) {
        const auto now = std::chrono::steady_clock::now();
        if (label.empty() || now - last_ < std::chrono::milliseconds(500) || ::isatty(STDERR_FILENO) == 0) return;
        fmt::print(stderr, "\r{} {} so far", label, counted(messages, "message"));
        last_ = now;
        shown_ = true;
    }

private:
    std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
    bool shown_ = false;
};

void warn_if_paused(bool paused) {
    if (paused) fmt::print(stderr, "mailweir: the queue is paused; nothing leaves until: mailweir queue resume\n");
}

}  // namespace

QueueCommands::QueueCommands(const StateDir& state, bool json)
    : sidecar_("delayq", state.delayq_control(), std::chrono::minutes(1)), json_(json) {}

QueueCommands::Tally QueueCommands::each_message(QueueCommand request, std::string_view progress_label,
                                                 const std::function<void(const Listing&)>& visit) {
    Tally tally;
    WorkProgress progress;
    for (bool more = true; more; more = !request.after.empty()) {
        Page page = call(sidecar_, request);
        for (const Listing& mail : page.mail) {
            visit(mail);
            ++tally.messages;
            tally.size += mail.size;
            tally.last_id = mail.id;
        }
        progress.update(progress_label, tally.messages);
        tally.keys.merge(page.keys);
        tally.paused = page.paused;
        for (const std::string& warning : page.warnings)
            if (warned_.insert(warning).second) fmt::print(stderr, "mailweir: warning: {}\n", printable(warning));
        request.after = page.next;
    }
    return tally;
}

void QueueCommands::list(const Selection& selection, bool by_key) {
    constexpr std::size_t keys_after_a_list = 10;
    bool first = true;
    KeySummary summary;
    const Tally tally = each_message({.selection = selection}, by_key ? "Found" : "", [&](const Listing& mail) {
        if (json_ && !by_key) return print_json(json_of(mail));
        summary.add(mail);
        if (by_key) return;
        if (std::exchange(first, false)) print_table_heading();
        print_table_row(mail);
    });
    if (!first) fmt::print("\n");
    summary.print(by_key ? SIZE_MAX : keys_after_a_list, json_);
    if (json_) return;
    if (tally.messages > 0)
        fmt::print("{}, {}\n", counted(tally.messages, "message"), format_size(tally.size));
    else
        fmt::print("{}\n", has_filter(selection) ? "No held mail matches." : "No mail is held.");
    warn_if_paused(tally.paused);
}

void QueueCommands::show(const std::string& id, bool raw) {
    const Details details = call(sidecar_, ShowMail{id});
    try {
        if (raw) return print_raw(details.file);
        const std::string headers = SpoolFile(details.file).headers();
        json_ ? print_json(json_of(details, headers)) : print_details(details, headers);
    } catch (const DamagedFile& damage) {
        throw Failure(EX_DATAERR, fmt::format("{} is damaged: {}", details.file, damage.what()));
    }
}

void QueueCommands::act(QueueAction verb, const Selection& selection, ActionOptions options) {
    const bool by_id = !selection.ids.empty();
    if (!by_id && !has_filter(selection) && !options.all)
        throw Failure(EX_USAGE,
                      "name the mail: give IDs, or --key, --sender, --recipient, --rule, --older-than or --all");
    QueueCommand request{.verb = verb, .selection = selection};
    const bool must_ask = !by_id && !options.yes && !options.dry_run;
    if (must_ask || selection.key) {
        const Tally found = each_message({.selection = selection}, "Found", [](const Listing&) {});
        if (found.keys.size() > 1)
            throw Failure(EX_USAGE, fmt::format("--key could mean {}", fmt::join(found.keys, " or ")));
        if (must_ask && found.messages > 0) confirm(wording_of(verb).command, found.messages);
        request.up_to = found.last_id.empty() ? "0" : found.last_id;
    }
    carry_out(request, options.dry_run);
}

void QueueCommands::flush() {
    carry_out({.verb = QueueAction::flush}, false);
}

void QueueCommands::carry_out(const QueueCommand& request, bool dry_run) {
    const Wording wording = wording_of(request.verb);
    QueueCommand sent = request;
    if (dry_run) sent.verb = QueueAction::list;
    std::uint64_t kept = 0;
    const Tally tally = each_message(sent, json_ || dry_run ? "" : wording.done, [&](const Listing& mail) {
        if (sent.verb == QueueAction::bounce && mail.state == MailState::failed) {
            ++kept;
            fmt::print(stderr, "mailweir: {} stays, as failed: {}\n", mail.id, printable(mail.reason));
        }
        if (json_) {
            Json object = json_of(mail);
            object.update({{"action", wording.command}, {"dry_run", dry_run}});
            print_json(object);
        } else if (dry_run) {
            print_table_row(mail);
        }
    });
    if (!json_)
        fmt::print("{} {}.\n", dry_run ? fmt::format("Would {}", wording.command) : std::string(wording.done),
                   counted(tally.messages - kept, "message"));
    warn_if_paused(tally.paused && request.verb != QueueAction::remove && request.verb != QueueAction::hold);
}

void QueueCommands::set_paused(bool paused) {
    const bool changed = call(sidecar_, SetPaused{paused}) != paused;
    if (json_) return print_json({{"paused", paused}, {"changed", changed}});
    fmt::print("The queue {} {}.\n", changed ? "is now" : "was already", paused ? "paused" : "running");
}

}  // namespace mailweir

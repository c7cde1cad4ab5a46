// This follows the mail facility of systemd's journal. The place is the cursor of the last entry that was given.

#include <cstdlib>

#include <fmt/format.h>
#include <systemd/sd-journal.h>

#include "common/base/log.hpp"
#include "common/base/losses.hpp"
#include "providers/feedback/log_follower.hpp"

namespace mailweir {
namespace {

// The ID of journald's own entry that it has dropped lines of a service which logs too fast.
constexpr std::string_view dropped_lines_id = "a596d6fe7bfa4994828e72309e95d61e";

int check_journal(int result) {
    if (result < 0) throw std::system_error(-result, std::generic_category(), "cannot read the journal");
    return result;
}

class JournalFollower final : public LogFollower {
public:
    explicit JournalFollower(const std::optional<std::string>& place) {
        sd_journal* opened = nullptr;
        check_journal(::sd_journal_open(&opened, SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM));
        journal_.reset(opened);
        check_journal(::sd_journal_get_fd(opened));  // so that it notices new files
        // Files that may not be read are left out without a word.
        check_journal(::sd_journal_seek_tail(opened));
        if (check_journal(::sd_journal_previous(opened)) == 0)
            throw std::runtime_error("cannot read the journal: there is none, or no permission");

        cursor_ = place ? *place : current_cursor();
        check_journal(::sd_journal_add_match(opened, "SYSLOG_FACILITY=2", 0));
        check_journal(::sd_journal_add_disjunction(opened));
        check_journal(::sd_journal_add_match(opened, fmt::format("MESSAGE_ID={}", dropped_lines_id).c_str(), 0));
        check_journal(::sd_journal_seek_cursor(opened, cursor_.c_str()));
    }

    std::vector<std::string> read() override {
        constexpr std::size_t batch = 500;
        check_journal(::sd_journal_process(journal_.get()));
        std::vector<std::string> lines;
        while (lines.size() < batch && check_journal(::sd_journal_next(journal_.get())) > 0) {
            if (std::exchange(may_repeat_, false) && current_cursor() == cursor_) continue;
            if (field("MESSAGE_ID") == dropped_lines_id) note_dropped_lines(field("MESSAGE"));
            lines.push_back(current_line());
        }
        if (!lines.empty()) cursor_ = current_cursor();
        return lines;
    }

    [[nodiscard]] std::string place() const override { return cursor_; }

private:
    // "Suppressed 1200 messages from postfix@-.service"
    static void note_dropped_lines(const std::string& message) {
        if (message.find("postfix") == std::string::npos && message.find("sendmail") == std::string::npos) return;
        const std::string reason = fmt::format("{}: {}", journal_drops_lines, message);
        Log("milter").warning("feedback_gap", {{"reason", reason}});
        note_loss(uncounted_bounces, reason);
    }

    std::string current_cursor() {
        char* cursor = nullptr;
        check_journal(::sd_journal_get_cursor(journal_.get(), &cursor));
        return std::unique_ptr<char, void (*)(void*)>(cursor, std::free).get();
    }

    std::string field(const std::string& name) {
        const void* data = nullptr;
        std::size_t length = 0;
        if (::sd_journal_get_data(journal_.get(), name.c_str(), &data, &length) < 0) return "";
        return std::string(std::string_view(static_cast<const char*>(data), length).substr(name.size() + 1));
    }

    // As `journalctl -o short-unix` prints it.
    std::string current_line() {
        constexpr std::uint64_t million = 1'000'000;
        std::uint64_t time = 0;
        check_journal(::sd_journal_get_realtime_usec(journal_.get(), &time));
        const std::string pid = field("SYSLOG_PID");
        return fmt::format("{}.{:06} {} {}[{}]: {}", time / million, time % million, field("_HOSTNAME"),
                           field("SYSLOG_IDENTIFIER"), pid.empty() ? field("_PID") : pid, field("MESSAGE"));
    }

    std::unique_ptr<sd_journal, void (*)(sd_journal*)> journal_{nullptr, ::sd_journal_close};
    std::string cursor_;
    bool may_repeat_ = true;  // a seek finds the cursor's own entry again
};

}  // namespace

std::unique_ptr<LogFollower> follow_journal(const std::optional<std::string>& place) {
    return std::make_unique<JournalFollower>(place);
}

}  // namespace mailweir

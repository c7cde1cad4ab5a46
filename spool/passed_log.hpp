// A PassedLog tells whose mail each of the MTA's queue IDs is, so that a freeze can reach mail that has already passed.
// Neither MTA's queue listing shows a login. The milter writes one for new mail and the sidecar one for releases, and
// both only while the MTA helper's socket exists.
//
// A log is a series of files in one folder. Each is the line "mailweir passed 1" and then batches, and a batch is a
// Checksum and a series of PassedMessages in MessagePack. Nothing is synced: a crash costs the last second.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "common/base/file.hpp"
#include "limiter/controls/directives.hpp"

namespace mailweir {

// It is stored, so its members must keep their names.
struct PassedMessage {
    std::string queue_id;
    TimePoint time;   // by this host's clock, when the MTA had all of it
    Message message;  // for the recipients that have passed
    std::string subject;
    Freezes overruled;           // that were in force, and in spite of which it has passed
    std::string first_queue_id;  // of a release: the ID before its hold, which its Received header names
};
BOOST_DESCRIBE_STRUCT(PassedMessage, (), (queue_id, time, message, subject, overruled, first_queue_id))

// Every method may be called from any thread.
class PassedLog {
public:
    // `writer` is the name of the process, which has the files with that prefix to itself.
    PassedLog(Path folder, std::string writer) : folder_(std::move(folder)), writer_(std::move(writer)) {}
    PassedLog(const PassedLog&) = delete;
    PassedLog& operator=(const PassedLog&) = delete;
    ~PassedLog() { flush(); }

    void follow_helper(Path socket);
    [[nodiscard]] bool is_on() const { return is_on_; }
    void note(const PassedMessage& mail);
    // Call it each second. It also removes old files, and looks for the helper's socket. A failure is listed as a loss.
    void flush() noexcept;

private:
    void write(const std::string& batch);
    void remove_old_files() const;

    Path folder_;
    std::string writer_;
    std::atomic<bool> is_on_ = false;
    std::mutex batch_mutex_;
    std::string batch_;
    std::mutex file_mutex_;
    Path helper_;
    std::optional<File> file_;
    TimePoint next_file_at_;
};

// Passes on the mail in the files of all writers that have changed since that time. A damaged batch ends its file.
void read_passed_logs(const Path& folder, TimePoint since, const std::function<void(PassedMessage)>& take);

}  // namespace mailweir

#include "spool/passed_log.hpp"

#include <fcntl.h>

#include <set>

#include <fmt/format.h>

#include "common/base/losses.hpp"
#include "common/storage/checksum.hpp"
#include "common/storage/record.hpp"

namespace mailweir {
namespace {

constexpr std::string_view first_line = "mailweir passed 1\n";
constexpr Bytes bytes_in_file = 4U << 20U;
constexpr Bytes bytes_of_writer = 64U << 20U;
// By default, both MTAs give a message up after this long.
constexpr Duration kept_for = std::chrono::days(5);

TimePoint changed_at(const Path& file) {
    return std::chrono::floor<Duration>(std::chrono::file_clock::to_sys(std::filesystem::last_write_time(file)));
}

// Returns the oldest file of a writer first.
std::set<Path> files_in(const Path& folder) {
    if (!std::filesystem::exists(folder)) return {};
    return {std::filesystem::directory_iterator(folder), {}};
}

void read_batches(std::string_view bytes, const std::function<void(PassedMessage)>& take) {
    if (!bytes.starts_with(first_line)) return;
    for (bytes.remove_prefix(first_line.size()); bytes.size() >= Checksum::width;) {
        const Checksum sum = Checksum::parse(bytes.substr(0, Checksum::width));
        const std::string_view batch = bytes.substr(Checksum::width, sum.length);
        if (Checksum::of(batch) != sum) return;
        for (PackReader reader(batch); !reader.at_end();) take(Codec<PassedMessage>::read(reader));
        bytes.remove_prefix(Checksum::width + batch.size());
    }
}

}  // namespace

void PassedLog::follow_helper(Path socket) {
    {
        const std::scoped_lock lock(file_mutex_);
        helper_ = std::move(socket);
    }
    flush();
}

void PassedLog::note(const PassedMessage& mail) {
    const std::string packed = pack(mail);
    const std::scoped_lock lock(batch_mutex_);
    batch_ += packed;
}

void PassedLog::flush() noexcept {
    constexpr std::string_view loss = "a freeze will not find some mail in the MTA's queue";
    const std::scoped_lock lock(file_mutex_);
    try {
        std::error_code is_absent;
        is_on_ = std::filesystem::is_socket(helper_, is_absent);
        if (system_now() >= next_file_at_ || (file_ && file_->size() >= bytes_in_file)) {
            file_.reset();
            next_file_at_ = system_now() + std::chrono::hours(1);
            remove_old_files();
        }
        std::unique_lock batch_lock(batch_mutex_);
        const std::string batch = std::exchange(batch_, {});
        batch_lock.unlock();
        if (!batch.empty()) write(batch);
    } catch (const std::exception& error) {
        file_.reset();
        note_loss(loss, error.what());
    }
}

void PassedLog::write(const std::string& batch) {
    if (!file_) {
        make_directory(folder_);
        file_.emplace(folder_ / fmt::format("{}-{}", writer_, system_now().time_since_epoch().count()),
                      O_WRONLY | O_CREAT | O_EXCL);
        file_->write(first_line);
    }
    file_->write(Checksum::of(batch).bytes() + batch);
}

void PassedLog::remove_old_files() const {
    const std::set<Path> files = files_in(folder_);
    Bytes newer = bytes_in_file;
    for (auto file = files.rbegin(); file != files.rend(); ++file) {
        if (!file->filename().native().starts_with(writer_)) continue;
        newer += std::filesystem::file_size(*file);
        if (newer > bytes_of_writer || changed_at(*file) + kept_for < system_now()) std::filesystem::remove(*file);
    }
}

void read_passed_logs(const Path& folder, TimePoint since, const std::function<void(PassedMessage)>& take) {
    for (const Path& file : files_in(folder)) {
        try {
            if (changed_at(file) >= since) read_batches(read_file(file), take);
        } catch (const std::system_error& error) {
            if (error.code() != std::errc::no_such_file_or_directory) throw;  // its writer has just removed it
        }
    }
}

}  // namespace mailweir

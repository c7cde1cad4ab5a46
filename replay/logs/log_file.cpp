#include "replay/logs/log_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/file.hpp"

namespace mailweir::replay {
namespace {

constexpr unsigned block_size = 32 * 1024;
constexpr std::size_t max_line_length = block_size;

}  // namespace

LogFile::LogFile(const std::string& path) : name_(path == "-" ? "standard input" : path) {
    if (path == "-" && ::isatty(STDIN_FILENO) != 0)
        throw Failure(EX_USAGE, "\"-\" reads a log from a pipe, but standard input is a terminal");
    Descriptor descriptor(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    if (!descriptor || ::fstat(descriptor.get(), &status) != 0) {
        if (errno == ENOENT) throw Failure(EX_NOINPUT, fmt::format("there is no file {}", name_));
        throw_errno("read", name_);
    }
    if (S_ISDIR(status.st_mode)) throw Failure(EX_NOINPUT, fmt::format("{} is a folder: name the logs in it", name_));
    if (S_ISREG(status.st_mode)) {
        modified_ = TimePoint(std::chrono::seconds(status.st_mtim.tv_sec)) + Duration(status.st_mtim.tv_nsec / 1000);
        size_ = static_cast<Bytes>(status.st_size);
    }
    file_.reset(::gzdopen(descriptor.release(), "r"));
    if (!file_) throw std::bad_alloc();
}

std::optional<std::string_view> LogFile::next_line() {
    auto end = buffer_.find('\n', start_);
    while (end == std::string::npos) {
        buffer_.erase(0, std::exchange(start_, 0));
        buffer_.resize(std::min(buffer_.size(), max_line_length));
        const std::size_t searched = buffer_.size();
        if (!read_more()) {
            if (buffer_.empty()) return std::nullopt;
            buffer_ += '\n';
        }
        end = buffer_.find('\n', searched);
    }
    const std::string_view line = std::string_view(buffer_).substr(start_, end - start_);
    start_ = end + 1;
    ++line_number_;
    return line;
}

bool LogFile::read_more() {
    const std::size_t kept = buffer_.size();
    buffer_.resize(kept + block_size);
    const int length = ::gzread(file_.get(), &buffer_[kept], block_size);
    int error = Z_OK;
    ::gzerror(file_.get(), &error);
    if (error == Z_ERRNO) throw_errno("read", name_);
    if (error != Z_OK)
        throw Failure(EX_DATAERR,
                      fmt::format("{} is a {} gzip file", name_, error == Z_BUF_ERROR ? "truncated" : "damaged"));
    buffer_.resize(kept + static_cast<std::size_t>(length));
    return length > 0;
}

std::string LogFile::place() const {
    return fmt::format("{}:{}", name_, line_number_);
}

Bytes LogFile::position() const {
    return static_cast<Bytes>(std::max<z_off_t>(::gzoffset(file_.get()), 0));
}

}  // namespace mailweir::replay

#include "common/base/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include <fmt/format.h>

namespace mailweir {

void throw_errno(std::string_view verb, std::string_view object) {
    const int error = errno;
    throw std::system_error(error, std::generic_category(), fmt::format("cannot {} {}", verb, object));
}

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
    const Descriptor old(std::exchange(fd_, other.release()));
    return *this;
}

Descriptor::~Descriptor() {
    if (fd_ >= 0) ::close(fd_);
}

File::File(Path path, int flags) : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0600)) {
    if (!descriptor_) throw_errno("open", path_.native());
}

void File::write(std::string_view bytes) const {
    while (!bytes.empty()) {
        const ssize_t written = ::write(descriptor_.get(), bytes.data(), bytes.size());
        if (written < 0) throw_errno("write", path_.native());
        bytes.remove_prefix(static_cast<std::size_t>(written));
    }
}

std::string File::read_at(std::uint64_t offset, std::size_t length) const {
    std::string bytes(length, '\0');
    std::size_t filled = 0;
    while (filled < length) {
        const ssize_t got =
            ::pread(descriptor_.get(), &bytes[filled], length - filled, static_cast<off_t>(offset + filled));
        if (got < 0) throw_errno("read", path_.native());
        if (got == 0) break;
        filled += static_cast<std::size_t>(got);
    }
    bytes.resize(filled);
    return bytes;
}

std::uint64_t File::size() const {
    struct stat status{};
    if (::fstat(descriptor_.get(), &status) != 0) throw_errno("examine", path_.native());
    return static_cast<std::uint64_t>(status.st_size);
}

void File::sync() const {
    if (::fsync(descriptor_.get()) != 0) throw_errno("sync", path_.native());
}

bool File::try_lock() const {
    if (::flock(descriptor_.get(), LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) throw_errno("lock", path_.native());
    return false;
}

std::string read_file(const Path& path) {
    const File file(path, O_RDONLY);
    return file.read_at(0, file.size());
}

void replace_file(const Path& path, std::string_view bytes) {
    const File fresh(path.native() + ".new", O_WRONLY | O_CREAT | O_TRUNC);
    fresh.write(bytes);
    fresh.sync();
    std::filesystem::rename(fresh.path(), path);
    sync_directory(path.parent_path());
}

void sync_directory(const Path& directory) {
    File(directory, O_RDONLY | O_DIRECTORY).sync();
}

std::uint64_t free_inodes(const Path& path) {
    struct statvfs status{};
    if (::statvfs(path.c_str(), &status) != 0) throw_errno("examine", path.native());
    return status.f_files == 0 ? UINT64_MAX : status.f_favail;
}

void make_directory(const Path& directory) {
    if (std::filesystem::is_directory(directory)) return;
    const Path parent = directory.parent_path();
    std::filesystem::create_directories(parent);
    if (::mkdir(directory.c_str(), 0700) != 0 && errno != EEXIST) throw_errno("create", directory.native());
    sync_directory(parent);
}

}  // namespace mailweir

#include "maillog/unpacked_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/file.hpp"

namespace mailweir::maillog {
namespace {

constexpr unsigned block_size = 32 * 1024;

}  // namespace

UnpackedFile::UnpackedFile(const std::string& path)
    : name_(path == "-" ? "standard input" : path), block_(block_size, 0) {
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
    // libarchive ignores gzip's checksum, and would give a damaged file as wrong text. So the bytes come by way of
    // zlib, which passes on as it is whatever is not gzip.
    descriptor_ = descriptor.release();
    file_.reset(::gzdopen(descriptor_, "r"));
    if (!file_ || !archive_) throw std::bad_alloc();
    open_archive();
}

void UnpackedFile::open_archive() {
    // Not archive_read_support_filter_all(), which runs outside programs for lzop, lrzip and grzip.
    for (const auto support :
         {archive_read_support_filter_bzip2, archive_read_support_filter_xz, archive_read_support_filter_zstd,
          archive_read_support_filter_lz4, archive_read_support_format_raw, archive_read_support_format_empty})
        support(archive_.get());
    const auto on_read = [](archive* /*reader*/, void* self, const void** block) {
        return static_cast<UnpackedFile*>(self)->supply(block);
    };
    check(archive_read_open(archive_.get(), this, nullptr, on_read, nullptr));
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(archive_.get(), &entry);
    check(status);
    ended_ = status == ARCHIVE_EOF;
}

la_ssize_t UnpackedFile::supply(const void** block) noexcept {
    const int length = ::gzread(file_.get(), block_.data(), block_size);
    if (length < 0) read_error_ = errno;
    supplied_ += std::max(length, 0);
    *block = block_.data();
    return length;
}

std::string_view UnpackedFile::read() {
    const void* block = nullptr;
    std::size_t length = 0;
    la_int64_t offset = 0;
    while (length == 0 && !ended_) {
        const int status = archive_read_data_block(archive_.get(), &block, &length, &offset);
        check(status);
        ended_ = status == ARCHIVE_EOF;
        if (ended_) check_nothing_follows();
    }
    return {static_cast<const char*>(block), length};
}

void UnpackedFile::check_rest() {
    while (is_compressed() && !ended_) read();
}

bool UnpackedFile::is_compressed() const {
    return ::gzdirect(file_.get()) == 0 || archive_filter_code(archive_.get(), 0) != ARCHIVE_FILTER_NONE;
}

void UnpackedFile::check(int status) const {
    int error = Z_OK;
    ::gzerror(file_.get(), &error);
    if (error == Z_ERRNO) {
        errno = read_error_;
        throw_errno("read", name_);
    }
    if (error != Z_OK)
        throw Failure(EX_DATAERR,
                      fmt::format("{} is a {} gzip file", name_, error == Z_BUF_ERROR ? "truncated" : "damaged"));
    if (status >= ARCHIVE_OK) return;
    const char* cause = archive_error_string(archive_.get());
    throw Failure(EX_DATAERR, fmt::format("{} is a truncated or damaged compressed file{}{}", name_,
                                          cause != nullptr ? ": " : "", cause != nullptr ? cause : ""));
}

// Both libraries stop without a word where compressed data is followed by something else.
void UnpackedFile::check_nothing_follows() {
    if (!is_compressed()) return;
    char byte = 0;
    if (archive_filter_bytes(archive_.get(), -1) < supplied_ || ::read(descriptor_, &byte, 1) > 0)
        throw Failure(EX_DATAERR, fmt::format("{} goes on after its compressed data: it is damaged, or files of "
                                              "several kinds were joined, which must be named one by one",
                                              name_));
}

Bytes UnpackedFile::position() const {
    return static_cast<Bytes>(std::max<z_off_t>(::gzoffset(file_.get()), 0));
}

}  // namespace mailweir::maillog

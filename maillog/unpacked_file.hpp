// An UnpackedFile gives the bytes of a file that may be compressed; the path "-" is standard input. Errors name the
// file, and are thrown as Failure, or as std::system_error if it cannot be read.
#pragma once

#include <archive.h>
#include <zlib.h>

#include <memory>
#include <optional>
#include <string>

#include "common/base/units.hpp"

namespace mailweir::maillog {

constexpr std::string_view known_compressions = "gzip, bzip2, xz, zstd or lz4";

class UnpackedFile {
public:
    explicit UnpackedFile(const std::string& path);
    // libarchive keeps a pointer to it.
    UnpackedFile(const UnpackedFile&) = delete;
    UnpackedFile& operator=(const UnpackedFile&) = delete;

    // Returns "" at the end. The view is valid until the next call.
    std::string_view read();
    // Reads a compressed file to its end. Damage gives wrong text long before the checksum shows it, so this comes
    // before any complaint about the text.
    void check_rest();

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] TimePoint modified() const { return modified_; }
    // Both count bytes as they are on the disk, before decompression. A pipe has no size.
    [[nodiscard]] std::optional<Bytes> size() const { return size_; }
    [[nodiscard]] Bytes position() const;

private:
    void open_archive();
    la_ssize_t supply(const void** block) noexcept;
    void check(int status) const;
    [[nodiscard]] bool is_compressed() const;
    void check_nothing_follows();

    std::string name_;
    TimePoint modified_ = system_now();
    std::optional<Bytes> size_;
    int descriptor_ = -1;  // file_ owns it
    std::unique_ptr<gzFile_s, decltype(&gzclose)> file_{nullptr, gzclose};
    int read_error_ = 0;
    std::string block_;
    la_int64_t supplied_ = 0;
    std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(), archive_read_free};
    bool ended_ = false;
};

}  // namespace mailweir::maillog

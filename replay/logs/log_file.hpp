// A LogFile reads the lines of one log, plain or gzipped; the path "-" is standard input. Errors name the file, and are
// thrown as Failure, or as std::system_error if it cannot be read.
#pragma once

#include <zlib.h>

#include <memory>
#include <optional>
#include <string>

#include "common/base/units.hpp"

namespace mailweir::replay {

class LogFile {
public:
    explicit LogFile(const std::string& path);

    // Returns nothing at the end. The view is valid until the next call. A line that is longer than any MTA's may be
    // cut short.
    std::optional<std::string_view> next_line();

    // "mail.log:12", for the last line given.
    [[nodiscard]] std::string place() const;
    [[nodiscard]] TimePoint modified() const { return modified_; }
    // Both count bytes as they are on the disk, before decompression. A pipe has no size.
    [[nodiscard]] std::optional<Bytes> size() const { return size_; }
    [[nodiscard]] Bytes position() const;

private:
    bool read_more();

    std::string name_;
    std::unique_ptr<gzFile_s, decltype(&gzclose)> file_{nullptr, gzclose};
    TimePoint modified_ = system_now();
    std::optional<Bytes> size_;
    std::string buffer_;
    std::size_t start_ = 0;  // of the next line
    std::uint64_t line_number_ = 0;
};

}  // namespace mailweir::replay

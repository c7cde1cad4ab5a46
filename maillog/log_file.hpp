// A LogFile cuts a file into lines. A line ends with LF, CR LF or CR, or with the zeros that a crash leaves.
#pragma once

#include "maillog/unpacked_file.hpp"

namespace mailweir::maillog {

class LogFile : public UnpackedFile {
public:
    using UnpackedFile::UnpackedFile;

    // Returns nothing at the end, and skips empty lines. A line that is longer than any MTA's is cut short.
    std::optional<std::string> next_line();
    // Of the last line given.
    [[nodiscard]] std::uint64_t line_number() const { return line_number_; }

private:
    std::string buffer_;
    std::size_t start_ = 0;  // of what is yet to be given
    bool after_cr_ = false;
    std::uint64_t lines_ended_ = 0;
    std::uint64_t line_number_ = 0;
};

}  // namespace mailweir::maillog

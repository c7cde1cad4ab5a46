#include "maillog/log_file.hpp"

#include <cstring>

namespace mailweir::maillog {

std::optional<std::string> LogFile::next_line() {
    constexpr std::size_t max_line_length = std::size_t{32} * 1024;
    std::string line;
    while (true) {
        if (start_ == buffer_.size()) {
            buffer_ = read();
            start_ = 0;
            if (buffer_.empty()) return line.empty() ? std::nullopt : std::optional(std::move(line));
        }
        line_number_ = lines_ended_ + 1;
        const std::size_t length = std::strcspn(&buffer_[start_], "\r\n");  // It stops at a zero too.
        line.append(buffer_, start_, std::min(length, max_line_length - line.size()));
        start_ += length;
        if (start_ == buffer_.size()) continue;

        const char end = buffer_[start_++];
        if (end == '\r' || (end == '\n' && !(after_cr_ && line.empty()))) ++lines_ended_;
        after_cr_ = end == '\r';
        if (!line.empty()) return line;
    }
}

}  // namespace mailweir::maillog

// LineCounts tells what became of the lines of the logs.
#pragma once

#include <cstdint>
#include <string>

namespace mailweir::maillog {

struct LineCounts {
    struct Oddity {
        std::uint64_t count = 0;
        std::string first_file;
        std::uint64_t first_line = 0;

        // A file is read ahead, so an earlier line may be noted later.
        void note(const std::string& file, std::uint64_t line) {
            if (count++ > 0 && (file != first_file || line > first_line)) return;
            first_file = file;
            first_line = line;
        }
        // "mail.log:12", or "".
        [[nodiscard]] std::string first() const {
            return count == 0 ? "" : first_file + ":" + std::to_string(first_line);
        }
    };
    std::uint64_t all = 0;        // blank lines are not counted
    std::uint64_t unrelated = 0;  // of other programs
    std::uint64_t repeated = 0;   // lines that are also in another of the files
    Oddity not_understood;
    Oddity out_of_order;
};

}  // namespace mailweir::maillog

#include "cli/progress_line.hpp"

#include <unistd.h>

#include <iostream>

namespace mailweir {
namespace {

constexpr std::string_view erase_line = "\r\x1b[K";

}  // namespace

ProgressLine::~ProgressLine() {
    if (shown_) std::cerr << erase_line;
}

void ProgressLine::show(std::string_view text) {
    if (::isatty(STDERR_FILENO) == 0) return;
    std::cerr << erase_line << text;
    shown_ = true;
}

}  // namespace mailweir

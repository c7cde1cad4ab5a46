#include "cli/terminal.hpp"

#include <unistd.h>

#include <iostream>

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"

namespace mailweir {

void print_warning(std::string_view text) {
    fmt::print(stderr, "mailweir: warning: {}\n", printable(text));
}

void confirm(std::string_view action, const std::vector<std::string>& notes) {
    for (const std::string& note : notes) fmt::print(stderr, "{}\n", note);
    if (::isatty(STDIN_FILENO) == 0)
        throw Failure(EX_USAGE, fmt::format("this would {}, and there is no terminal to ask on: add --yes", action));
    fmt::print(stderr, "Really {}? [y/N] ", action);
    std::string answer;
    std::getline(std::cin, answer);
    answer = lower_case(trim(answer));
    if (answer != "y" && answer != "yes") throw Failure(EX_TEMPFAIL, "nothing was done");
}

}  // namespace mailweir

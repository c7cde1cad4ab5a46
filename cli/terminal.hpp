// Talks to the operator apart from a command's result. Warnings and questions go to standard error, so that they never
// mix with output that a script reads.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mailweir {

// Control characters in the text are escaped.
void print_warning(std::string_view text);

// Asks whether to go ahead with an action, such as "delete 5 messages", and returns if the answer is yes. Throws
// Failure if it is not, or if there is no terminal to ask on. The notes are printed before the question.
void confirm(std::string_view action, const std::vector<std::string>& notes);

}  // namespace mailweir

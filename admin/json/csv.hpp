// These functions write tables as CSV for a spreadsheet, in which no sender's text can become a formula.
#pragma once

#include <string>
#include <vector>

namespace mailweir {

// It begins with a byte order mark, without which Excel does not read the file as UTF-8.
std::string csv_heading(std::string_view names);
std::string csv_row(std::vector<std::string> cells);

}  // namespace mailweir

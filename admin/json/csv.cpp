#include "admin/json/csv.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

// A spreadsheet may part cells at semicolons, and then ignores our quotes. So text after one is guarded too.
std::string csv_cell(std::string_view text) {
    std::string cell = "\"";
    bool may_begin_cell = true;
    for (const char c : printable(text)) {
        if (may_begin_cell && std::string_view("=+-@").find(c) != std::string_view::npos) cell += '\'';
        may_begin_cell = c == ';' || (may_begin_cell && (c == ' ' || c == '"'));
        cell.append(c == '"' ? 2 : 1, c);
    }
    return cell + '"';
}

}  // namespace

std::string csv_heading(std::string_view names) {
    return fmt::format("\xEF\xBB\xBF{}\r\n", names);
}

std::string csv_row(std::vector<std::string> cells) {
    std::ranges::transform(cells, cells.begin(), csv_cell);
    return fmt::format("{}\r\n", fmt::join(cells, ","));
}

}  // namespace mailweir

#include "sources/table.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "limiter/model/limits.hpp"

namespace mailweir {

std::string column_named(std::string_view heading) {
    std::string name = lower_case(without_invisibles(heading));
    std::ranges::replace(name, ' ', '_');
    if (name == "key") return name;
    // SQL has no dot in a plain name.
    if (name.starts_with("distinct_")) name.at(name.find('_')) = '.';
    try {
        const auto id = LimitId::parse(name);
        return id ? id->name() : "";
    } catch (const BadValue&) {
        return "";
    }
}

TableBuilder::TableBuilder(const std::vector<std::string>& headings) : headings_(headings.size()) {
    for (std::size_t place = 0; place < headings.size(); ++place) {
        const std::string name = headings.size() == 1 ? "key" : column_named(headings[place]);
        if (name.empty()) {
            if (!trim(headings[place]).empty()) table.ignored_columns.push_back(headings[place]);
            continue;
        }
        if (std::ranges::count(table.columns, name) > 0) throw BadValue("it has two columns named " + name);
        const std::ptrdiff_t at = name == "key" ? 0 : std::ssize(places_);
        table.columns.insert(table.columns.begin() + at, name);
        places_.insert(places_.begin() + at, place);
    }
    if (table.columns.empty() || table.columns.front() != "key")
        throw BadValue(fmt::format("it has no column named key, but only {}", fmt::join(headings, ", ")));
}

void TableBuilder::add(std::uint32_t number, const std::vector<std::string>& cells) {
    constexpr std::size_t max_rows = 2'000'000;
    constexpr std::size_t max_bytes = 128U << 20U;
    const auto is_filled = [](const std::string& cell) { return !trim(cell).empty(); };
    if (std::ranges::none_of(cells, is_filled)) return;
    if (table.numbers.size() + table.bad_rows.size() >= max_rows || bytes_ > max_bytes)
        throw BadValue(
            fmt::format("it has more than {} rows or {} of keys and limits", max_rows, format_size(max_bytes)));
    if (std::ranges::any_of(std::span(cells).subspan(std::min(headings_, cells.size())), is_filled))
        return table.bad_rows.push_back({number, "it has more cells than there are headings",
                                         without_invisibles(cells[places_.front()]).substr(0, 1000)});
    table.numbers.push_back(number);
    for (const std::size_t place : places_)
        bytes_ += table.cells.emplace_back(place < cells.size() ? without_invisibles(cells[place]) : "").size();
}

}  // namespace mailweir

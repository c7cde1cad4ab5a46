// A SourceTable is one whole read of a source, as text. It has the column `key` and those that are named as limits. Of
// other columns it keeps only the names, since they may hold anything. Its described members are a stored format.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

namespace mailweir {

struct BadRow {
    std::uint32_t number = 0;
    std::string reason;
    std::string key;  // if it is no part of the table, and seems to have one
};
BOOST_DESCRIBE_STRUCT(BadRow, (), (number, reason, key))

struct SourceTable {
    std::vector<std::string> columns;  // "key" comes first
    std::vector<std::string> ignored_columns;
    std::vector<std::uint32_t> numbers;  // of the rows, as a spreadsheet shows them, or in the order of a reply
    std::vector<std::string> cells;      // row after row
    std::vector<BadRow> bad_rows;        // those that are no part of the table

    [[nodiscard]] std::span<const std::string> row(std::size_t index) const {
        return std::span(cells).subspan(index * columns.size(), columns.size());
    }
};
BOOST_DESCRIBE_STRUCT(SourceTable, (), (columns, ignored_columns, numbers, cells, bad_rows))

// Returns "key", "total_size" or "distinct.network" for any spelling of these, and "" for other headings.
std::string column_named(std::string_view heading);

// Both methods throw BadValue.
class TableBuilder {
public:
    // If there is only one heading, it is the key's.
    explicit TableBuilder(const std::vector<std::string>& headings);

    // A row with nothing in it is skipped.
    void add(std::uint32_t number, const std::vector<std::string>& cells);

    SourceTable table;

private:
    std::vector<std::size_t> places_;  // of the table's columns among the headings
    std::size_t headings_;
    std::size_t bytes_ = 0;
};

}  // namespace mailweir

// A ListReader reads the items of a rule's lists and the names of its overrides. An item "file:PATH" stands for the
// items in that file. Errors are thrown as in table.hpp.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "config/toml/table.hpp"

namespace mailweir {

class ListReader {
public:
    // It throws BadValue for an item that it cannot use.
    using AddItem = std::function<void(std::string_view)>;

    static bool names_file(std::string_view item);

    // `place` is where the item was written. These return the item or the list in words.
    static std::string read_item(const Value& place, const std::string& item, const AddItem& add);
    static std::string read_list(const Value& list, const AddItem& add);

    // Returns the name of the [[source]] that is meant, in its own letter case.
    [[nodiscard]] std::string source_named(const Value& place, std::string_view name) const;

    std::vector<std::string> sources;

private:
    static std::size_t read_file(const Path& path, const AddItem& add);
};

}  // namespace mailweir

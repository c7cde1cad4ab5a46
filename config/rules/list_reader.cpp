#include "config/rules/list_reader.hpp"

#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"

namespace mailweir {
namespace {

constexpr std::string_view file_scheme = "file:";

// "#" may be part of an address, so a comment begins the line or follows a blank.
std::string_view without_comment(std::string_view line) {
    if (line.starts_with('#')) return "";
    return trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

}  // namespace

bool ListReader::names_file(std::string_view item) {
    return equal_ignoring_case(item.substr(0, file_scheme.size()), file_scheme);
}

std::string ListReader::source_named(const Value& place, std::string_view name) const {
    const auto found =
        std::ranges::find_if(sources, [&](const std::string& one) { return equal_ignoring_case(one, name); });
    if (found == sources.end()) place.fail("there is no [[source]] named " + in_quotes(name));
    return *found;
}

// Returns the number of items.
std::size_t ListReader::read_file(const Path& path, const AddItem& add) {
    std::string text = boost::replace_all_copy(read_text_file(path), "\r\n", "\n");
    std::ranges::replace(text, '\r', '\n');
    std::size_t number = 0;
    std::size_t items = 0;
    for (const std::string_view line : split(text, '\n')) {
        ++number;
        const std::string seen = without_invisibles(line);
        const std::string_view item = without_comment(seen);
        if (item.empty()) continue;
        try {
            if (std::ranges::any_of(item, [](char c) { return c != '\t' && is_control(c); }))
                throw BadValue("the line holds a control character");
            add(item);
            ++items;
        } catch (const BadValue& error) {
            throw Failure(EX_CONFIG, fmt::format("{}:{}: {}", path.native(), number, error.what()));
        }
    }
    return items;
}

std::string ListReader::read_item(const Value& place, const std::string& item, const AddItem& add) {
    return place.with_location([&] {
        if (names_file(item)) {
            const Path path = place.path_from(trim(std::string_view(item).substr(file_scheme.size())));
            return fmt::format("in {} ({})", path.native(), counted(read_file(path, add), "item"));
        }
        add(without_invisibles(item));
        return item;
    });
}

std::string ListReader::read_list(const Value& list, const AddItem& add) {
    constexpr std::size_t max_named = 5;
    const bool has_numbers = list.name() == "listener" || list.name() == "asn";
    std::vector<std::string> names;
    for (const Value& item : list.list())
        names.push_back(read_item(item, has_numbers ? item.text_or_number("a number or a name") : item.text(), add));
    if (names.size() > max_named) return fmt::format("one of {} listed", names.size());
    return names.empty() ? "in an empty list" : fmt::to_string(fmt::join(names, " or "));
}

}  // namespace mailweir

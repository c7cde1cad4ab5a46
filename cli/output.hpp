// Prints a command's result on standard output in the form that was asked for. With --json that is one object a line,
// with the fields that describe() lists for the result's type. Otherwise it is text.
#pragma once

#include <vector>

#include <fmt/format.h>

#include "admin/admin.hpp"
#include "cli/terminal.hpp"

namespace mailweir {

inline void print_json(const Json& object) {
    fmt::print("{}\n", json_text(object));
}

template <class Value>
void print_json_of(const Value& value) {
    print_json(json_of(value));
}

// A list is printed as one object for each item, and not as an array.
template <class Item>
void print_json_of(const std::vector<Item>& items) {
    for (const Item& item : items) print_json_of(item);
}

template <class Value, class PrintText>
void print_result(const Value& value, bool json, PrintText print_text) {
    if (json)
        print_json_of(value);
    else
        print_text(value);
}

template <class Value, class PrintText>
void print_result(const WithWarnings<Value>& result, bool json, PrintText print_text) {
    print_result(result.value, json, print_text);
    for (const std::string& warning : result.warnings) print_warning(warning);
}

}  // namespace mailweir

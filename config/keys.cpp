#include "config/keys.hpp"

#include <toml++/toml.h>

#include "config/key_table.hpp"

namespace mailweir {
namespace {

const toml::table& tables_of_keys() {
    static const toml::table tables = toml::parse(key_table);
    return tables;
}

}  // namespace

std::vector<std::string_view> keys_of(std::string_view table) {
    std::vector<std::string_view> keys;
    for (const auto& [key, entry] : *tables_of_keys().at(table).as_table())
        if (!key.str().starts_with('_')) keys.push_back(key.str());
    return keys;
}

std::vector<std::string_view> keys_of_file() {
    std::vector<std::string_view> keys = keys_of("top");
    for (const auto& [name, table] : tables_of_keys())
        if (name != "top" && name.str().find('.') == std::string_view::npos) keys.push_back(name.str());
    return keys;
}

}  // namespace mailweir

#include "config/toml/includes.hpp"

#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <span>

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

std::vector<Path> files_matching(const Value& item) {
    const std::string pattern = item.text();
    if (pattern.find_first_of("*?[") == std::string::npos) {
        item.with_location([&] { read_text_file(item.path_from(pattern)); });
        return {item.path_from(pattern)};
    }
    const Path plain_folder = item.path_from(".");
    std::string folder;
    for (const char c : plain_folder.native()) folder.append(is_letter(c) || c == '/' ? "" : "\\") += c;
    // A folder that is not there yet has no files, but one that cannot be read may have rules.
    const auto is_fatal = [](const char*, int error) { return error == ENOENT ? 0 : 1; };
    glob_t found{};
    const std::string whole = pattern.starts_with('/') ? pattern : folder + '/' + pattern;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it is safe without GLOB_TILDE
    const int result = ::glob(whole.c_str(), 0, is_fatal, &found);
    const std::span names(found.gl_pathv, found.gl_pathc);
    std::vector<Path> files(names.begin(), names.end());
    ::globfree(&found);
    if (result != 0 && result != GLOB_NOMATCH) item.fail("cannot read the folder of " + in_quotes(pattern));
    return files;
}

// NOLINTNEXTLINE(misc-no-recursion): only as deep as the tables of a file, which the parser limits
void merge_into(toml::table& whole, toml::table& more) {
    for (auto&& [key, node] : more) {
        const auto earlier = std::find_if(whole.begin(), whole.end(), [&, name = key.str()](const auto& item) {
            return equal_ignoring_case(item.first.str(), name);
        });
        if (earlier == whole.end()) {
            node.visit([&, name = key.str()](auto& typed) { whole.insert(name, std::move(typed)); });
        } else if (toml::node& there = earlier->second; there.is_table() && node.is_table()) {
            merge_into(*there.as_table(), *node.as_table());
        } else if (there.is_array_of_tables() && node.is_array_of_tables()) {
            for (toml::node& table : *node.as_array()) there.as_array()->push_back(std::move(*table.as_table()));
        } else {
            Value(node, std::string(key.str())).fail("it is set in " + Value(there, "").place() + " too");
        }
    }
}

}  // namespace

toml::table parse_config_files(const Path& file) {
    toml::table whole = parse_toml_file(file);
    std::vector<Path> files;
    if (const auto include = Table(Value(whole, "").entries())["include"])
        for (const Value& item : include->list()) std::ranges::move(files_matching(item), std::back_inserter(files));

    std::set<Path> read{std::filesystem::weakly_canonical(file)};
    for (const Path& included : files) {
        if (!read.insert(std::filesystem::weakly_canonical(included)).second) continue;
        toml::table more = parse_toml_file(included);
        // Commands find the processes by the main file alone, so that they work while another is wrong.
        for (const char* key : {"include", "state_dir"})
            if (const auto value = Table(Value(more, "").entries())[key])
                value->fail("only the main config file can have it");
        merge_into(whole, more);
    }
    return whole;
}

}  // namespace mailweir

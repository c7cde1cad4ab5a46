// Value and Table give typed access to a parsed TOML file, which must outlive them. Errors are thrown as Failure with
// EX_CONFIG, and name the file, the line and the key. Keys and fixed words ignore letter case.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <toml++/toml.h>

#include "common/base/failure.hpp"
#include "common/base/file.hpp"
#include "common/base/text_file.hpp"
#include "common/base/units.hpp"
#include "common/net/endpoint.hpp"

namespace mailweir {

toml::table parse_toml_file(const Path& path);

class Table;

class Value {
public:
    Value(const toml::node& node, std::string name) : node_(&node), name_(std::move(name)) {}

    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] std::string place() const;
    [[noreturn]] void fail(std::string_view why) const;

    [[nodiscard]] bool is_table() const { return node_->is_table(); }
    [[nodiscard]] bool is_word(std::string_view word) const;

    [[nodiscard]] std::string text() const;
    [[nodiscard]] std::string text_or_number(std::string_view wanted) const;
    [[nodiscard]] bool flag() const;
    [[nodiscard]] std::uint64_t number(std::uint64_t least, std::uint64_t most) const;
    [[nodiscard]] Duration duration(Duration least = {}, Duration most = Duration::max()) const;
    [[nodiscard]] Bytes size(Bytes least = 0) const;
    // A relative path starts at the folder of the config file.
    [[nodiscard]] Path path_from(std::string_view text) const;
    [[nodiscard]] Endpoint endpoint() const;
    // Treats the value as a path, and returns the one line in that file.
    [[nodiscard]] std::string secret_in_file() const;

    // A single value is a list of one.
    [[nodiscard]] std::vector<Value> list() const;
    // Reads the value as a table that may have only these keys.
    [[nodiscard]] Table table(const std::vector<std::string_view>& keys) const;
    // Reads the value as a table whose keys the user chooses. Each key becomes its value's name().
    [[nodiscard]] std::vector<Value> entries() const;

    template <class Choice>
    [[nodiscard]] Choice choice(std::initializer_list<std::pair<std::string_view, Choice>> choices) const {
        std::vector<std::string_view> words;
        for (const auto& [word, chosen] : choices) {
            if (is_word(word)) return chosen;
            words.push_back(word);
        }
        fail_for_none_of(words);
    }

    // Runs the work, and turns a BadValue from it into a Failure that names this value's file, line and key.
    template <class Work>
    auto with_location(Work work) const {
        try {
            return work();
        } catch (const BadValue& error) {
            fail(error.what());
        }
    }

private:
    [[noreturn]] void fail_for_type(std::string_view wanted) const;
    [[noreturn]] void fail_for_none_of(const std::vector<std::string_view>& words) const;

    const toml::node* node_;
    std::string name_;
};

class Table {
public:
    explicit Table(std::vector<Value> entries = {}) : entries_(std::move(entries)) {}

    std::optional<Value> operator[](std::string_view key) const;
    // Returns an empty table if the key is not there.
    [[nodiscard]] Table table(std::string_view key, const std::vector<std::string_view>& keys) const;
    // Fails if any of these keys is set.
    void forbid(const std::vector<std::string_view>& keys, std::string_view why) const;
    // The tables of a [[key]].
    [[nodiscard]] std::vector<Value> tables(std::string_view key) const;

private:
    std::vector<Value> entries_;
};

}  // namespace mailweir

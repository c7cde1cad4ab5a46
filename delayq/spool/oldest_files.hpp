// Gives the names of spool files, oldest first, in bounded memory: those that do not fit are listed again later.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/file.hpp"

namespace mailweir {

class OldestFiles {
public:
    explicit OldestFiles(std::vector<Path> directories, std::size_t max_names = 200'000)
        : directories_(std::move(directories)), max_names_(max_names) {}

    // Adds all that the directories hold, and returns how many that is.
    std::uint64_t list() { return list_from(""); }
    void add(std::string name);

    // They stay in line until they are dropped.
    std::vector<std::string> oldest(std::size_t count);
    void drop(const std::vector<std::string>& names);
    [[nodiscard]] bool empty() const { return names_.empty() && !left_out_; }

private:
    std::uint64_t list_from(const std::string& first);

    std::vector<Path> directories_;
    std::size_t max_names_;
    std::set<std::string> names_;          // which sort by arrival
    std::optional<std::string> left_out_;  // with all that come after it
};

}  // namespace mailweir

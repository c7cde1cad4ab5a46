// OldestFiles gives the names of spool files, oldest first, in bounded memory. It keeps only the oldest `max_names`,
// and lists the directories again when those are used up. It has no lock.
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

    // The same names are returned again until they are dropped.
    std::vector<std::string> oldest(std::size_t count);
    void drop(const std::vector<std::string>& names);
    [[nodiscard]] bool empty() const { return names_.empty() && !left_out_; }

private:
    std::uint64_t list_from(const std::string& first);

    std::vector<Path> directories_;
    std::size_t max_names_;
    std::set<std::string> names_;          // spool names sort by arrival
    std::optional<std::string> left_out_;  // the first name that did not fit; no later one is kept either
};

}  // namespace mailweir

#include "spool/oldest_files.hpp"

#include <utility>

namespace mailweir {

void OldestFiles::add(std::string name) {
    if (left_out_ && name >= *left_out_) return;
    names_.insert(std::move(name));
    if (names_.size() > max_names_) left_out_ = std::move(names_.extract(std::prev(names_.end())).value());
}

std::vector<std::string> OldestFiles::oldest(std::size_t count) {
    if (names_.empty() && left_out_) list_from(std::exchange(left_out_, std::nullopt).value_or(""));
    return {names_.begin(), std::ranges::next(names_.begin(), static_cast<std::ptrdiff_t>(count), names_.end())};
}

void OldestFiles::drop(const std::vector<std::string>& names) {
    for (const std::string& name : names) names_.erase(name);
}

std::uint64_t OldestFiles::list_from(const std::string& first) {
    std::uint64_t files = 0;
    for (const Path& directory : directories_)
        for (const auto& file : std::filesystem::directory_iterator(directory)) {
            ++files;
            if (std::string name = file.path().filename(); name >= first) add(std::move(name));
        }
    return files;
}

}  // namespace mailweir

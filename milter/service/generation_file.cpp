#include "milter/service/generation_file.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

constexpr std::string_view generation_heading = "mailweir redis-generation 1\n";

}  // namespace

GenerationFile::GenerationFile(Path path) : path_(std::move(path)) {
    if (!std::filesystem::exists(path_)) return;
    // A damaged file stands for a generation that Redis never had, which costs only a needless refill.
    const std::string text = read_file(path_);
    saved_ = text.starts_with(generation_heading)
                 ? parse_number(trim(text.substr(generation_heading.size()))).value_or(1)
                 : 1;
}

void GenerationFile::save(std::uint64_t id) {
    if (id == saved_) return;
    replace_file(path_, fmt::format("{}{}\n", generation_heading, id));
    saved_ = id;
}

}  // namespace mailweir

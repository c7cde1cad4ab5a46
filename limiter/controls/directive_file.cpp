#include "limiter/controls/directive_file.hpp"

#include <sysexits.h>

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/storage/checksum.hpp"
#include "common/storage/record.hpp"

namespace mailweir {

namespace {

constexpr std::string_view directives_heading = "mailweir directives 1\n";

}  // namespace

std::vector<Directive> load_directives(const Path& path) {
    if (!std::filesystem::exists(path)) return {};
    const std::string bytes = read_file(path);
    try {
        if (!bytes.starts_with(directives_heading)) throw BadValue("it is not in format 1");
        const Checksum expected = Checksum::parse(bytes.substr(directives_heading.size(), Checksum::width));
        const std::string packed = bytes.substr(directives_heading.size() + Checksum::width);
        if (expected != Checksum::of(packed)) throw BadValue("its checksum is wrong");
        return unpack<std::vector<Directive>>(packed);
    } catch (const BadValue& damage) {
        throw Failure(EX_DATAERR,
                      fmt::format("{} is damaged: {}. Restore it, or remove it to thaw all keys and end all overrides",
                                  path.native(), damage.what()));
    }
}

void save_directives(const Path& path, const std::vector<Directive>& directives) {
    const std::string packed = pack(directives);
    replace_file(path, std::string(directives_heading) + Checksum::of(packed).bytes() + packed);
}

}  // namespace mailweir

#include "spool/spool.hpp"

#include "spool/spool_file.hpp"

namespace mailweir {

Spool::Spool(Path root) : root_(std::move(root)) {
    make_directory(root_);
    for (const Path& directory : directories()) make_directory(directory);
    make_directory(deleted());
}

bool Spool::drop_some_deleted() const {
    constexpr int at_a_time = 20;
    int dropped = 0;
    std::error_code gone;
    for (const auto& file : std::filesystem::directory_iterator(deleted(), gone))
        if (std::filesystem::remove(file, gone) && ++dropped == at_a_time) break;
    return dropped > 0;
}

Path Spool::set_aside(const Path& file) const {
    Path aside = damaged() / file.filename();
    std::filesystem::rename(file, aside);
    return aside;
}

std::optional<Envelope> Spool::examine(const Path& file, const Log& log) const {
    try {
        return envelope_in(file, file.filename());
    } catch (const DamagedFile& damage) {
        log.about("").error("damaged", {{"file", set_aside(file).native()}, {"reason", damage.what()}});
    } catch (const std::system_error& error) {
        if (error.code() != std::errc::no_such_file_or_directory) log.error("error", {{"reason", error.what()}});
    }
    return std::nullopt;
}

}  // namespace mailweir

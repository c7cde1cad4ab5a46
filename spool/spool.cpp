#include "spool/spool.hpp"

#include "spool/spool_file.hpp"

namespace mailweir {

Spool::Spool(Path root) : root_(std::move(root)) {
    make_directory(root_);
    for (const Path& directory : directories()) make_directory(directory);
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

#include "delayq/scheduler/freeze_watch.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "limiter/controls/directive_file.hpp"

namespace mailweir {

void FreezeWatch::refresh() {
    read_if_replaced();
    if (exchange_) exchange_();
}

std::vector<Directive> FreezeWatch::take_changes() {
    const std::uint64_t edition = directives_.edition();
    if (std::exchange(seen_edition_, edition) != edition) note_changes(directives_.all(), seen_);
    std::vector<Directive> changes;
    for (auto& [name, directive] : std::exchange(changes_, {})) changes.push_back(std::move(directive));
    return changes;
}

void FreezeWatch::note_changes(const std::vector<Directive>& all, States& seen) {
    const States before = std::exchange(seen, {});
    for (const Directive& directive : all) {
        const auto& [name, state] = *seen.try_emplace(directive.name(), directive.changed, directive.in_force).first;
        if (const auto known = before.find(name); known == before.end() || known->second != state)
            changes_[name] = directive;
    }
}

void FreezeWatch::read_if_replaced() {
    struct stat status{};
    if (last_read_ && ::fstat(last_read_.get(), &status) == 0 && status.st_nlink > 0) return;
    Descriptor current(::open(file_.c_str(), O_RDONLY | O_CLOEXEC));
    if (!current && errno == ENOENT) return;

    const std::vector<Directive> saved = load_directives(file_);
    directives_.merge(saved);
    note_changes(saved, seen_in_file_);
    last_read_ = std::move(current);
}

}  // namespace mailweir

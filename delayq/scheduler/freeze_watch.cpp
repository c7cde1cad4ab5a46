#include "delayq/scheduler/freeze_watch.hpp"

namespace mailweir {

void FreezeWatch::refresh() {
    read_file_changes();
    if (exchange_) exchange_();
}

std::vector<Directive> FreezeWatch::take_changes() {
    const auto [changed, edition] = directives_.changes_since(seen_edition_);
    seen_edition_ = edition;
    for (const Directive& directive : changed) changes_[directive.name()] = directive;
    std::vector<Directive> changes;
    for (auto& [name, directive] : std::exchange(changes_, {})) changes.push_back(std::move(directive));
    return changes;
}

void FreezeWatch::read_file_changes() {
    const auto [saved, is_whole_file] = file_.read();
    if (saved.empty()) return;
    directives_.merge(saved);
    decltype(seen_in_file_) states;
    for (const Directive& directive : saved) {
        const auto& [name, state] = *states.try_emplace(directive.name(), directive.changed, directive.in_force).first;
        if (std::exchange(seen_in_file_[name], state) != state) changes_[name] = directive;
    }
    if (is_whole_file) seen_in_file_ = std::move(states);
}

}  // namespace mailweir

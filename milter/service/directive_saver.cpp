#include "milter/service/directive_saver.hpp"

namespace mailweir {

// What is loaded counts as saved, also during the merge, so that a full disk does not stop the start.
DirectiveSaver::DirectiveSaver(const Path& file) : writer_(file), saved_edition_(UINT64_MAX) {
    directives_->merge(load_directives(file));
    saved_edition_ = directives_->edition();
}

void DirectiveSaver::save() {
    const std::scoped_lock lock(mutex_);
    const auto [changed, edition] = directives_->changes_since(saved_edition_);
    if (changed.empty()) return;
    if (!writer_.append(changed)) writer_.replace(directives_->all());
    saved_edition_ = edition;
}

}  // namespace mailweir

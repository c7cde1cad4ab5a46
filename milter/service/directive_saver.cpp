#include "milter/service/directive_saver.hpp"

#include "limiter/controls/directive_file.hpp"

namespace mailweir {

DirectiveSaver::DirectiveSaver(Path file) : file_(std::move(file)) {
    const std::vector<Directive> saved = load_directives(file_);
    // The merge below makes edition 1. It counts as saved, so that a full disk does not stop the start.
    if (!saved.empty()) saved_edition_ = 1;
    directives_->merge(saved);
}

void DirectiveSaver::save() {
    const std::scoped_lock lock(mutex_);
    const std::uint64_t edition = directives_->edition();
    if (edition == saved_edition_) return;
    save_directives(file_, directives_->all());
    saved_edition_ = edition;
}

}  // namespace mailweir

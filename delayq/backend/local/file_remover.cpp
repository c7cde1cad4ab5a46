#include "delayq/backend/local/file_remover.hpp"

#include <fcntl.h>

namespace mailweir {

// The blocks are freed by whoever closes the last descriptor.
void FileRemover::remove(const Path& file) {
    constexpr unsigned max_unclosed = 32;
    auto last = std::make_shared<Descriptor>(unclosed_ < max_unclosed ? ::open(file.c_str(), O_PATH | O_CLOEXEC) : -1);
    std::filesystem::remove(file);
    if (!*last) return;
    ++unclosed_;
    closer_.post([this, descriptor = std::move(last)] {
        *descriptor = Descriptor();
        --unclosed_;
    });
}

}  // namespace mailweir

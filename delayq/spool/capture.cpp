#include "delayq/spool/capture.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/random.hpp"
#include "common/text.hpp"
#include "delayq/spool/spool_file.hpp"

namespace mailweir {

void Capture::append(std::string_view bytes) {
    if (trouble_) return;
    try {
        size_ += bytes.size();
        if (size_ > size_limit_) throw std::runtime_error("the message is larger than [queue] max_size");
        if (buffer_.size() + bytes.size() > memory_limit) spill(random_token(20));
        buffer_ += bytes;
    } catch (const std::runtime_error&) {
        trouble_ = std::current_exception();
        discard();
    }
}

Capture::Spill& Capture::spill(const std::string& name) {
    if (!spill_) {
        spill_ = Spill{File(directory_ / name, O_WRONLY | O_CREAT | O_EXCL), {}, false};
        path_ = spill_->file.path();
        spill_->file.write(spool_heading);
    }
    spill_->file.write(buffer_);
    spill_->hash.add(buffer_);
    spill_->eight_bit = spill_->eight_bit || !is_ascii(buffer_);
    buffer_.clear();
    return *spill_;
}

void Capture::name_file(const std::string& name) {
    if (trouble_) std::rethrow_exception(trouble_);
    spill(name);
    if (path_.filename() != name) std::filesystem::rename(path_, directory_ / name);
    path_ = directory_ / name;
}

// The MTA is told to drop its copy only after this returns. The file is synced before it gets its place, so that a
// power loss cannot leave a torn file there, and the directory after, so that it cannot take the name away.
void Capture::commit(Envelope envelope, const Path& directory) {
    const Path name = path_.filename();
    const Spill& spilled = spill(name);
    envelope.eight_bit = spilled.eight_bit;
    spilled.file.write(spool_trailer(envelope, {size_, spilled.hash.value()}));
    spilled.file.sync();
    std::filesystem::rename(path_, directory / name);
    path_ = directory / name;
    sync_directory(directory);
    path_.clear();
}

void Capture::discard() noexcept {
    if (!path_.empty()) ::unlink(path_.c_str());
    path_.clear();
    spill_.reset();
    buffer_ = std::string();
}

}  // namespace mailweir

#include "spool/capture.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "common/storage/record.hpp"
#include "spool/spool_file.hpp"

namespace mailweir {

void Capture::append(std::string_view bytes) {
    if (trouble_) return;
    try {
        size_ += bytes.size();
        if (size_ > size_limit_) throw std::runtime_error("the message is larger than [queue] max_size");
        if (buffer_.size() + bytes.size() > memory_limit) {
            if (!spill_) create(random_token(20));
            has_spilled_eight_bit_ = has_spilled_eight_bit_ || !is_ascii(buffer_);
            spill_->file.write(take_buffer());
        }
        buffer_ += bytes;
    } catch (const std::runtime_error&) {
        trouble_ = std::current_exception();
        discard();
    }
}

void Capture::create(const std::string& name) {
    spill_ = Spill{File(directory_ / name, O_WRONLY | O_CREAT | O_EXCL)};
    path_ = spill_->file.path();
}

std::string Capture::take_buffer() {
    spill_->hash.add(buffer_);
    if (!std::exchange(spill_->has_heading, true)) buffer_.insert(0, spool_heading);
    return std::exchange(buffer_, {});
}

Bytes Capture::seal(Envelope envelope) {
    envelope.eight_bit = has_spilled_eight_bit_ || !is_ascii(buffer_);
    packed_envelope_ = pack(envelope);
    return spool_file_size(size_, packed_envelope_.size());
}

void Capture::name_file(const std::string& name) {
    if (trouble_) std::rethrow_exception(trouble_);
    if (!spill_) return create(name);
    std::filesystem::rename(path_, directory_ / name);
    path_ = directory_ / name;
}

// The MTA is told to drop its copy only after this returns. The file is synced before it gets its place, so that a
// power loss cannot leave a torn file there, and the directory after, so that it cannot take the name away.
void Capture::commit(const Spool& spool, SharedSync& incoming_sync) {
    const Path name = path_.filename();
    std::string rest = take_buffer();
    rest += spool_trailer(packed_envelope_, {size_, spill_->hash.value()});
    spill_->file.write(rest);
    spill_->file.sync();
    std::filesystem::rename(path_, spool.incoming() / name);
    path_.clear();
    try {
        incoming_sync.run();
    } catch (...) {
        // The sidecar may have moved it on already.
        for (const Path& directory : {spool.incoming(), spool.queue()}) ::unlink((directory / name).c_str());
        throw;
    }
}

void Capture::discard() noexcept {
    if (!path_.empty()) ::unlink(path_.c_str());
    path_.clear();
    spill_.reset();
    buffer_ = std::string();
}

}  // namespace mailweir

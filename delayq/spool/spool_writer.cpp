#include "delayq/spool/spool_writer.hpp"

namespace mailweir {

SpoolWriter::SpoolWriter(const Path& root, const SpoolLimits& limits) : spool_(root), quota_(spool_), limits_(limits) {
    for (const auto& file : std::filesystem::directory_iterator(spool_.tmp())) std::filesystem::remove(file);
}

void SpoolWriter::set_limits(const SpoolLimits& limits) {
    const std::scoped_lock lock(mutex_);
    limits_ = limits;
}

SpoolLimits SpoolWriter::limits() {
    const std::scoped_lock lock(mutex_);
    return limits_;
}

std::unique_ptr<Capture> SpoolWriter::begin() {
    const std::scoped_lock lock(mutex_);
    return std::make_unique<Capture>(spool_.tmp(), limits_.max_size);
}

std::string SpoolWriter::hold(Capture& content, Envelope envelope) {
    std::unique_lock lock(mutex_);
    const SpoolLimits limits = limits_;
    // The queue is in the order of its IDs, so they ascend even if the clock is set back.
    last_id_time_ = std::max(envelope.arrived, last_id_time_ + Duration(1));
    std::string id = envelope.id = message_id_at(last_id_time_);
    lock.unlock();

    quota_.admit(envelope, limits, [&](const std::string& name) { content.name_file(name); });
    content.commit(std::move(envelope), spool_.incoming());
    return id;
}

}  // namespace mailweir

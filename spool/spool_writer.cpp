#include "spool/spool_writer.hpp"

namespace mailweir {

SpoolWriter::SpoolWriter(const Path& root, const SpoolLimits& limits)
    : spool_(root), quota_(spool_, limits), limits_(limits) {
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
    return std::make_unique<Capture>(spool_.tmp(), limits().max_size);
}

std::string SpoolWriter::nearly_full() {
    return quota_.nearly_full(limits());
}

std::string SpoolWriter::hold(Capture& content, Envelope envelope) {
    return hold_within(limits(), content, std::move(envelope));
}

void SpoolWriter::hold_notice(std::string_view content, Envelope envelope) {
    Capture capture(spool_.tmp(), unlimited);
    capture.append(content);
    hold_within({.max_size = unlimited, .min_free = 0}, capture, std::move(envelope));
}

std::string SpoolWriter::hold_within(const SpoolLimits& limits, Capture& content, Envelope envelope) {
    std::unique_lock lock(mutex_);
    // The queue is in the order of its IDs, so they ascend even if the clock is set back.
    last_id_time_ = std::max(envelope.arrived, last_id_time_ + Duration(1));
    envelope.id = message_id_at(last_id_time_);
    lock.unlock();

    const Bytes size = content.seal(envelope);
    quota_.admit(envelope, size, limits, [&](const std::string& name) { content.name_file(name); });
    content.commit(spool_, incoming_sync_);
    return envelope.id;
}

}  // namespace mailweir

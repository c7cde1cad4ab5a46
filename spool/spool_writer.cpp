#include "spool/spool_writer.hpp"

#include "spool/spool_file.hpp"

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
    write(limits, content, envelope);
    return envelope.id;
}

void SpoolWriter::restore(const RestoreMail& request) {
    const std::string lead = "message " + request.deleted_id + " cannot be restored: ";
    try {
        SpoolFile file(spool_.deleted() / Path(request.deleted_id).filename());
        const auto content = begin();
        while (!file.at_end()) content->append(file.read());
        write(limits(), *content, request.envelope);
    } catch (const QueueFull& full) {
        throw Failure(EX_CANTCREAT, lead + full.what());
    } catch (const DamagedFile& damage) {
        throw Failure(EX_DATAERR, lead + damage.what());
    } catch (const std::system_error& error) {
        if (error.code() != std::errc::no_such_file_or_directory) throw;
        throw Failure(EX_NOINPUT, lead + "it has been dropped to make room");
    }
}

void SpoolWriter::write(const SpoolLimits& limits, Capture& content, const Envelope& envelope) {
    const Bytes size = content.seal(envelope);
    quota_.admit(envelope, size, limits, [&](const std::string& name) { content.name_file(name); });
    content.commit(spool_, incoming_sync_);
}

}  // namespace mailweir

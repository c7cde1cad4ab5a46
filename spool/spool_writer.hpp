// SpoolWriter is how the milter puts mail into the spool: durably, within the queue's size limits, and whether or not
// the sidecar runs. Every method may be called from any thread.
#pragma once

#include <memory>
#include <mutex>

#include "spool/capture.hpp"
#include "spool/quota.hpp"

namespace mailweir {

// With this request the sidecar has deleted mail held again. The milter writes it, since that keeps the queue's limits.
struct RestoreMail {
    static constexpr std::string_view name = "restore_mail";
    using Reply = bool;
    std::string deleted_id;  // names the file that has the content
    Envelope envelope;       // with the ID that it is to have
};
BOOST_DESCRIBE_STRUCT(RestoreMail, (), (deleted_id, envelope))

class SpoolWriter {
public:
    // Clears what an earlier milter left half written, so the caller must hold the milter's lock.
    SpoolWriter(const Path& root, const SpoolLimits& limits);

    void set_limits(const SpoolLimits& limits);
    [[nodiscard]] SpoolLimits limits();
    [[nodiscard]] std::unique_ptr<Capture> begin();
    // Returns the message's ID once it is durable. Throws QueueFull, or whatever kept it off the disk.
    std::string hold(Capture& content, Envelope envelope);

    // Throws Failure if the queue has no room for it, or its content is gone or damaged.
    void restore(const RestoreMail& request);

    // Spools a notice. The queue's limits do not apply, since the notice may be about them.
    void hold_notice(std::string_view content, Envelope envelope);
    // Returns a sentence that says how the queue is nearly full, or "".
    std::string nearly_full();

    Quota& quota() { return quota_; }

private:
    std::string hold_within(const SpoolLimits& limits, Capture& content, Envelope envelope);
    void write(const SpoolLimits& limits, Capture& content, const Envelope& envelope);

    Spool spool_;
    Quota quota_;
    SharedSync incoming_sync_{[this] { sync_directory(spool_.incoming()); }};
    std::mutex mutex_;
    SpoolLimits limits_;
    TimePoint last_id_time_;
};

}  // namespace mailweir

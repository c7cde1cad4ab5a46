// The milter's way into the spool. It needs no sidecar. Every method may be called from any thread.
#pragma once

#include <memory>
#include <mutex>

#include "delayq/spool/capture.hpp"
#include "delayq/spool/quota.hpp"

namespace mailweir {

class SpoolWriter {
public:
    // Clears what an earlier milter left half written, so the caller must hold the milter's lock.
    SpoolWriter(const Path& root, const SpoolLimits& limits);

    void set_limits(const SpoolLimits& limits);
    [[nodiscard]] SpoolLimits limits();
    [[nodiscard]] std::unique_ptr<Capture> begin();
    // Returns the message's ID once it is durable. Throws QueueFull, or whatever kept it off the disk.
    std::string hold(Capture& content, Envelope envelope);

    Quota& quota() { return quota_; }

private:
    Spool spool_;
    Quota quota_;
    std::mutex mutex_;
    SpoolLimits limits_;
    TimePoint last_id_time_;
};

}  // namespace mailweir

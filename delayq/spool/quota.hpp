// Quota enforces the queue's size limits in the milter, without the sidecar. It reads what the spool holds from the
// files' names at the start, and then keeps count: files come through admit(), and inotify reports each that is
// deleted. Files that `unshare` brings back count only from the next start.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "common/storage/directory_watch.hpp"
#include "delayq/spool/shares.hpp"
#include "delayq/spool/spool.hpp"
#include "delayq/spool/spool_name.hpp"

namespace mailweir {

// Every method may be called from any thread.
class Quota {
public:
    explicit Quota(const Spool& spool);

    // Throws QueueFull, or calls `create`, which puts a file of that name into the spool, and counts the file.
    void admit(const Envelope& envelope, const SpoolLimits& limits,
               const std::function<void(const std::string& name)>& create);

    // Sets what the shared queue holds, which counts towards the limits too.
    void set_shared_usage(SharedUsage held);
    // This takes no lock, and may lag behind removals.
    [[nodiscard]] bool is_empty() const { return total_ == 0 && !holds_elsewhere_; }
    // Returns a sentence that says how the queue is nearly full, or "".
    std::string nearly_full(const SpoolLimits& limits);

    // Call this whenever the descriptor is readable. Otherwise inotify's queue overflows, and the spool must be listed
    // again.
    void catch_up();
    [[nodiscard]] int descriptor() const { return removals_.descriptor(); }

private:
    void check(const Envelope& envelope, const SpoolLimits& limits) const;
    void take_removals();
    void recount();
    void add(const SpoolName& name);
    void remove(std::string_view file_name);

    const Spool& spool_;
    DirectoryWatch removals_;
    std::mutex mutex_;
    bool stale_ = true;
    SharedUsage elsewhere_;
    std::atomic<bool> holds_elsewhere_ = false;
    std::atomic<Bytes> total_ = 0;  // a copy of that in shares_
    Shares shares_;
};

}  // namespace mailweir

// Quota enforces the queue's size limits in the milter, without the sidecar. It reads what the spool holds from the
// files' names at the start, and then keeps count: files come through admit(), and inotify reports each that is
// deleted. Files that `unshare` brings back count only from the next start.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "common/storage/directory_watch.hpp"
#include "spool/shares.hpp"
#include "spool/spool.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {

// Every method may be called from any thread.
class Quota {
public:
    Quota(const Spool& spool, const SpoolLimits& limits);

    // Throws QueueFull, or calls `create`, which puts a file of that name and size into the spool, and counts the file.
    void admit(const Envelope& envelope, Bytes size, const SpoolLimits& limits,
               const std::function<void(const std::string& name)>& create);

    // Returns why admit() would throw for such mail now, if it would.
    std::optional<QueueFull> objection_to(const Message& message, const std::vector<HeldRecipients>& held,
                                          const SpoolLimits& limits);
    // Returns an objection for each share that is full. In a shared queue, and after a limit was lowered, a share is
    // known to be full only once it has turned mail away.
    std::vector<QueueFull> full_shares(const SpoolLimits& limits);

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
    struct HeldExample {
        Message message;
        Bytes size = 0;
        std::vector<HeldRecipients> held;
    };

    [[nodiscard]] std::optional<QueueFull> check(const Message& message, const std::vector<HeldRecipients>& held,
                                                 Bytes size, const SpoolLimits& limits) const;
    [[nodiscard]] std::optional<QueueFull> check_disk(const SpoolLimits& limits) const;
    void note_if_share_is_full(const Envelope& envelope, Bytes size, const SpoolLimits& limits);
    void take_removals();
    // With limits, it also finds the shares that are full.
    void recount(const SpoolLimits* limits = nullptr);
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
    // Shares go by hashes, so for each that was seen to be full, mail is kept that names it.
    std::map<std::string, HeldExample> turned_away_;
};

}  // namespace mailweir

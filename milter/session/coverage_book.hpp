// The CoverageBook keeps the coverage of this node's mail, hour by hour for a month. Its file is the line
// "mailweir coverage 1" and the hours in MessagePack. A crash loses the last five minutes. Any thread may call it.
#pragma once

#include <atomic>
#include <mutex>

#include "common/base/file.hpp"
#include "limiter/decision/coverage.hpp"

namespace mailweir {

class CoverageBook {
public:
    // A file that cannot be read is begun anew.
    CoverageBook(Path file, Clock clock);
    CoverageBook(const CoverageBook&) = delete;
    CoverageBook& operator=(const CoverageBook&) = delete;
    ~CoverageBook() { save(); }

    // Mail that is covered takes no lock.
    void note(const Message& message, OutboundRecipients recipients);
    // Call it every few seconds, from one thread.
    void follow_time();
    // It goes back by whole hours, so by up to an hour more than is asked for.
    Coverage of_last(Duration length);

private:
    // Adds the covered mail to the hour that is now, and returns that. It needs the lock.
    CoverageTally& this_hour();
    void save() noexcept;

    Path file_;
    Clock clock_;
    std::atomic<std::uint64_t> covered_ = 0;
    std::mutex mutex_;
    std::map<TimePoint, CoverageTally> hours_;
    bool has_changed_ = false;
    std::chrono::steady_clock::time_point saved_ = std::chrono::steady_clock::now();
};

}  // namespace mailweir

// The ChangeTracker notices changes of freezes, overrides, rules and settings, and works out which held mail each can
// affect. It has that mail rescanned, and opens the gates that may have room now. It also keeps the limiter's backlog
// flags in step with the mail that waits.
#pragma once

#include "delayq/scheduler/hours_watch.hpp"
#include "delayq/scheduler/rescan.hpp"

namespace mailweir {

class ChangeTracker {
public:
    ChangeTracker(Queue& queue, LimiterClient& limiter, Rescan& rescan)
        : queue_(queue), limiter_(limiter), rescan_(rescan) {}

    // Gives the queue its new settings.
    void configure(QueueSettings settings);
    // Call this in each step, after the limiter's verdicts have been applied: one that was made before a change must
    // not shut a gate that the change has opened. If it throws, the next call makes up for it.
    void follow_changes();

    // After a change that may concern any key, all waiting mail is asked about again. That mail is older than most, so
    // if its gates all opened at once, other mail would wait until the last was asked about. This opens a few of them,
    // and returns whether there were any. Call it whenever there is nothing to ask, and now and then in any case.
    bool reopen_gates(std::size_t batch_size = 32);

    // A backlog flag lasts until there is room for the waiting mail, and a little longer. This keeps it up for mail
    // that has room and still cannot go, as while its relay is down. Call it several times in `backlog_flag_grace`.
    void renew_backlog_flags();
    // Clears one batch of the flags that no mail needs any more. Call it only while no verdict is awaited, since that
    // may set one of them again.
    void clear_backlog_flags();

private:
    void follow_directives();
    void note_change_of(const std::string& key);
    void follow_editions();
    void follow_rule(const std::string& name, const RuleEdition& before, const RuleEdition& after);
    void open_gates();

    Queue& queue_;
    LimiterClient& limiter_;
    Rescan& rescan_;
    HoursWatch hours_{queue_, limiter_, rescan_};
    LimiterEditions editions_;
    // The gates that are yet to be opened.
    bool must_open_all_ = false;
    std::vector<CounterId> to_reopen_;
    std::set<std::string> changed_rules_;
    std::set<CounterId> changed_counters_;
    bool is_clearing_ = false;
    std::vector<DrainedCounter> cleared_;
};

}  // namespace mailweir

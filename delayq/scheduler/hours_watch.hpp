// The HoursWatch does what `release_hours` need of the sidecar. When a rule's hours end, it has the rule's mail step
// out of its lanes, so that it stops ageing. A counter's backlog flag normally lasts only while mail is in its lanes,
// so the watch keeps the flag set for the mail that has stepped out, or new mail of the key would overtake it.
#pragma once

#include <map>
#include <set>

#include "delayq/model/tags.hpp"
#include "delayq/scheduler/limiter_client.hpp"
#include "delayq/scheduler/queue.hpp"
#include "delayq/scheduler/rescan.hpp"

namespace mailweir {

class HoursWatch {
public:
    HoursWatch(Queue& queue, LimiterClient& limiter, Rescan& rescan)
        : queue_(queue), limiter_(limiter), rescan_(rescan) {}

    // Notices the hours that have ended, and the backlogs that have stepped out or are gone.
    void follow();
    // Call it several times in `backlog_flag_grace`.
    void renew_backlog_flags();
    [[nodiscard]] bool keeps_flag_of(const CounterId& counter) const {
        return backlogs_.contains(tag_of_backlog_outside_hours(counter));
    }

private:
    // Forgets the backlog if none of its mail waits for the hours any more.
    void check(Tag tag);

    Queue& queue_;
    LimiterClient& limiter_;
    Rescan& rescan_;
    std::set<std::string> closed_rules_;
    std::map<Tag, DrainedCounter> backlogs_;  // by the tag of their mail
};

}  // namespace mailweir

// run_ahead() plays the queue's future: it gives the waiting mail to a WaitQueue of its own, and has the real limiter
// judge each turn, on a copy of the counters and a clock that jumps. The sidecar has the mail and the milter the rules,
// so the one sends a sample of the queue to the other.
//
// A long lane is sampled ever more thinly towards its end, and its mail is let out in ever larger bundles. The error
// that this makes so stays a small part of each message's wait, and a million messages take a few thousand steps.
#pragma once

#include "delayq/scheduler/wait_store.hpp"

namespace mailweir {

// Messages that follow each other in a lane, or that have the same holds and a timer. The first stands for them all.
struct Stretch {
    std::uint32_t sample = 0;  // the first one's position among the request's entries
    RecipientSet recipients;   // of that message, which wait there
    std::uint64_t messages = 1;
};
BOOST_DESCRIBE_STRUCT(Stretch, (), (sample, recipients, messages))

// Some messages of a stretch leave or expire, for some of their recipients.
struct Departure {
    std::uint64_t first = 0;  // position in the stretch
    std::uint64_t messages = 0;
    RecipientSet recipients;
    TimePoint at;
    TimePoint until;  // they are spread evenly up to this time
    bool expires = false;
    CounterId line;           // the rule and the key that have kept them waiting the longest
    std::uint64_t place = 0;  // of the first of them in that line
    Amounts needed;           // by all mail in that line, up to the last of them
};
BOOST_DESCRIBE_STRUCT(Departure, (), (first, messages, recipients, at, until, expires, line, place, needed))

struct Departures {
    std::vector<std::vector<Departure>> by_stretch;  // mail that needs an operator has none
    std::string trouble;                             // why the run has stopped before its end
    bool is_partial = false;                         // it has left out mail that is not related to the wanted
};
BOOST_DESCRIBE_STRUCT(Departures, (), (by_stretch, trouble, is_partial))

struct RunAhead {
    static constexpr std::string_view name = "run_ahead";
    using Reply = Departures;
    std::vector<Entry> entries;  // oldest first
    std::vector<Stretch> stretches;
    std::map<std::string, RecipientSet> leaving;  // by ID: the recipients that have their room, and are on their way
    std::vector<LaneMove> lanes;                  // where each stands
    WaitStore::SharesCopy shares;
    QueueTime clock{};
    Duration lifetime{};
    std::optional<std::set<std::uint32_t>> wanted;  // the entries whose future is asked for, unless that is all
    bool wants_only_expiry = false;                 // so the reply leaves out the mail that leaves
};
BOOST_DESCRIBE_STRUCT(RunAhead, (),
                      (entries, stretches, leaving, lanes, shares, clock, lifetime, wanted, wants_only_expiry))

// It takes no longer than this, and charges nothing to the store.
constexpr std::chrono::seconds time_to_run_ahead{4};
Departures run_ahead(const Rules& rules, CounterStore& store, const RunAhead& request);

}  // namespace mailweir

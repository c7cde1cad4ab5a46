// The sidecar as a replay has it: its relay takes all mail at once, and no operator steps in.
#pragma once

#include <memory>

#include "config/config.hpp"
#include "limiter/decision/release.hpp"
#include "replay/simulation/tally.hpp"
#include "replay/simulation/turns.hpp"

namespace mailweir::replay {

class QueueModel {
public:
    // All three must outlive it.
    QueueModel(const Config& config, CounterStore& store, Tally& tally)
        : config_(config), store_(store), tally_(tally) {}

    // Takes the held recipients of new mail, or takes the verdict back and returns false if the queue is full.
    bool hold(const Message& message, const Verdict& verdict, Tally::Noted noted, TimePoint now);

    [[nodiscard]] std::optional<TimePoint> next_due() const;
    // Releases what can go now.
    void run(TimePoint now);
    // Whether mail met a full queue only because a replay keeps less than the config allows.
    [[nodiscard]] bool has_overflowed() const { return overflowed_; }

private:
    // What the parts of a message share.
    struct Whole {
        std::uint64_t number = 0;
        Bytes size = 0;
        std::set<std::string> keys;  // whose shares of the queue it takes
        std::vector<CounterId> paid;
        Tally::Noted noted;
        std::size_t parts = 0;
    };
    struct Part {
        std::shared_ptr<Whole> whole;
        HeldMail mail;
        TimePoint paced_since;
    };
    struct Share {
        std::uint64_t messages = 0;
        Bytes size = 0;
    };

    // Notes the message if so. Such mail, too, is only counted.
    bool stays_frozen(const Message& message, Tally::Noted& noted, TimePoint now);
    bool has_room(const Whole& whole);
    void put(const Part& from, const HeldRecipients& held, std::optional<Turns::Ticket> turn, TimePoint now);
    void end_delay(Turns::Ticket ticket, TimePoint now);
    void try_release(Turns::Ticket ticket, TimePoint now);
    void leave(Whole& whole);
    void clear_idle_backlog_flags(const std::vector<CounterId>& counters, TimePoint now);

    const Config& config_;
    CounterStore& store_;
    Tally& tally_;
    std::map<Turns::Ticket, Part> parts_;
    Turns turns_;
    std::set<std::pair<TimePoint, Turns::Ticket>> delayed_;
    std::map<std::string, Share> shares_;
    Bytes size_ = 0;
    std::uint64_t serial_ = 0;
    bool overflowed_ = false;
};

}  // namespace mailweir::replay

// A Forecast tells what will become of each waiting message if no new mail and no command comes. The sidecar takes a
// QueueSample, has the milter run ahead with it, and makes the Forecast of the two.
#pragma once

#include "delayq/forecast/run_ahead.hpp"
#include "delayq/protocol/forecast.hpp"
#include "delayq/scheduler/queue.hpp"

namespace mailweir {

struct QueueSample {
    // Where a message stands. One that waits in several lanes has several.
    struct Position {
        PackedId id;
        std::uint32_t stretch = 0;
        std::uint32_t offset = 0;
    };
    struct Options {
        std::map<std::string, RecipientSet> leaving;
        std::set<std::string> relays_down;  // their mail is left out, since nobody knows when they will be back
        bool has_positions = true;          // they take memory for each message, and mere counts need none
        std::vector<PackedId> wanted;       // sorted; if there are any, only their future is asked for
    };

    static QueueSample of(Queue& queue, const Options& options);

    RunAhead request;
    std::vector<Position> positions;
    bool paused = false;
    std::string trouble;  // why it is empty though mail waits
};

class Forecast {
public:
    Forecast() = default;
    Forecast(QueueSample sample, Departures departures);

    struct Fate {
        Outlook outlook;
        const Departure* last = nullptr;  // of the recipients that stay the longest; null if none is known to leave
    };
    // It is for all the message's waiting recipients, unless some are given.
    [[nodiscard]] Fate fate_of(PackedId id, const RecipientSet* recipients = nullptr) const;

    // The mail that will expire in one line.
    struct Expiring {
        std::uint64_t messages = 0;
        TimePoint first;
        std::string id;  // of a message that expires then
    };
    [[nodiscard]] const std::map<CounterId, Expiring>& expiring() const { return expiring_; }
    // If so, it knows only the mail that was wanted.
    [[nodiscard]] bool is_partial() const { return is_partial_; }
    // Why some waiting mail has no outlook, or "".
    [[nodiscard]] const std::string& trouble() const { return trouble_; }

private:
    void count_expiring(const std::vector<Entry>& entries);

    std::vector<Stretch> stretches_;
    std::vector<std::vector<Departure>> departures_;
    std::vector<QueueSample::Position> positions_;  // by ID
    std::map<CounterId, Expiring> expiring_;
    bool paused_ = false;
    bool is_partial_ = false;
    std::string trouble_;
};

}  // namespace mailweir

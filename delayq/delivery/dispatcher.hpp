// The Dispatcher picks the next message for a relay, asks the limiter for room, and keeps track of the delivery until
// its outcome is stored. It has no sockets and no clock of its own, so unit tests can play the relay.
#pragma once

#include <map>
#include <memory>

#include "delayq/delivery/delivery.hpp"
#include "delayq/protocol/test_mail.hpp"
#include "delayq/scheduler/limiter_client.hpp"
#include "delayq/scheduler/queue.hpp"

namespace mailweir {

class Dispatcher {
public:
    Dispatcher(Queue& queue, LimiterClient& limiter) : queue_(queue), limiter_(limiter) {}

    struct Step {
        enum class Kind : std::uint8_t {
            idle,              // nothing can go now
            moved_on,          // a message was put back to wait; another may be able to go
            needs_connection,  // one could go
            started,
        };
        Kind kind = Kind::idle;
        std::shared_ptr<const Delivery> delivery;  // if started; pass it to finish()
    };
    // Gives one message its turn. Room is taken only if a connection is ready for it.
    Step step(const std::string& route, bool connection_ready, TimePoint now);

    // Applies the decision that was fetched with the message, if that is newer than the schedule's copy.
    void adopt_decision(const Delivery& delivery, const Decision& decision);
    // Whether the delivery should be completed. It should not if the message has been deleted, held or frozen or the
    // queue paused since it started, or if its turn may be another node's by now.
    bool is_wanted(const Delivery& delivery);
    // Logs the result, refunds what was not delivered, and stores the outcome.
    void finish(const std::shared_ptr<const Delivery>& delivery, TransactionResult result, TimePoint now);
    // Stores the outcomes that a failing disk kept finish() from storing. No delivery starts while there are any.
    void store_outcomes(TimePoint now);

    [[nodiscard]] bool has_unstored_outcomes() const { return !unstored_.empty(); }

    // Renews the leases of all deliveries under way. Call it several times within a lease's length.
    void keep_turns();

    // No more deliveries start, and none is wanted.
    void stop() { stopping_ = true; }
    [[nodiscard]] const Busy& busy() const { return busy_; }
    // What became of the last message of `doctor --test-mail`.
    [[nodiscard]] const TestRelease& last_test() const { return last_test_; }
    [[nodiscard]] bool any_delivery(const std::function<bool(const Delivery&)>& test) const;

private:
    Step take_turn(const Turn& turn, bool connection_ready, TimePoint now);
    // Returns the recipients that may go; the others are put back.
    RecipientSet ask_limiter(Delivery& delivery, bool charge, TimePoint now);
    void put_back(Entry& entry, const HeldRecipients& held, TimePoint now);

    Queue& queue_;
    LimiterClient& limiter_;
    Busy busy_;
    std::map<std::string, std::shared_ptr<const Delivery>> deliveries_;
    std::map<std::string, TransactionResult> unstored_;
    TestRelease last_test_;
    bool stopping_ = false;
};

}  // namespace mailweir

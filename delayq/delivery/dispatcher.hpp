// The Dispatcher takes turns for messages, asks the limiter about a batch of them at once, and keeps track of each
// delivery until its outcome is stored. It has no sockets and no clock of its own, so unit tests can play the relay.
//
// A round is: take_turns() for each route, ask(), and when the limiter has answered, collect(). Commands and deliveries
// go on in between.
#pragma once

#include <map>
#include <memory>

#include "delayq/delivery/delivery.hpp"
#include "delayq/protocol/test_mail.hpp"
#include "delayq/scheduler/limiter_client.hpp"
#include "delayq/scheduler/queue_threads.hpp"
#include "spool/attempt_file.hpp"

namespace mailweir {

class Dispatcher {
public:
    Dispatcher(Queue& queue, QueueThreads& threads, LimiterClient& limiter, AttemptFile& attempts)
        : queue_(queue), threads_(threads), limiter_(limiter), attempts_(attempts) {}

    // How many messages of a route to ask about: the sum of these. Room is taken for the first that may go, as long as
    // connections are ready. The others are only checked, which puts them back to wait or shows that a connection is
    // needed.
    struct Wanted {
        std::size_t ready = 0;
        std::size_t checks = 0;
    };
    struct Taken {
        std::size_t ready = 0;  // how many of the ready connections it may need
        bool more = false;      // whether it should be called again even if ask() finds nothing to ask
    };
    Taken take_turns(const std::string& route, Wanted wanted, TimePoint now);
    void ask();
    // From ask() until collect() has returned the round, no turns can be taken.
    [[nodiscard]] bool is_asking() const { return is_asking_; }
    // Whether take_turns() has last looked at the default route and found no turn there, and nothing is being asked.
    [[nodiscard]] bool is_idle() const { return found_no_turn_ && !is_asking_; }
    [[nodiscard]] bool has_answers() const { return is_asking_ && has_answers_; }

    struct Round {
        std::vector<std::shared_ptr<const Delivery>> started;  // each must be passed to finish()
        std::set<std::string> routes_needing_connection;
        std::size_t put_back = 0;
    };
    // Applies the limiter's verdicts. Returns nothing while they are awaited, or if nothing was asked.
    std::optional<Round> collect(TimePoint now);

    // Applies the decision that was fetched with the message, if that is newer than the schedule's copy.
    void adopt_decision(const Delivery& delivery, const Decision& decision);
    // Whether the delivery should be completed. It should not if the message has been deleted, held or frozen or the
    // queue paused since it started, or if its turn may be another node's by now.
    bool is_wanted(const Delivery& delivery);
    // Logs the result and refunds what was not delivered.
    void finish(const std::shared_ptr<const Delivery>& delivery, DeliveryResult result, TimePoint now);
    // Stores the outcomes of all finished deliveries in one commit, and ends their turns; if another thread does the
    // storing, a later call ends them. No delivery starts while this fails.
    void store_outcomes(TimePoint now);
    [[nodiscard]] bool fails_to_store() const { return fails_to_store_; }
    // When store_outcomes() will next have a turn to end though no delivery has finished.
    [[nodiscard]] std::optional<TimePoint> next_wake() const;

    // Renews the leases of all turns. Call it several times within a lease's length.
    void keep_turns();

    // No more deliveries start, and none is wanted. Those that have not reached their final dot are refunded at once,
    // since the relay may not answer before the process ends.
    void stop();
    [[nodiscard]] const BusyMail& busy() const { return busy_; }
    // The recipients that are on their way, by their message's ID.
    [[nodiscard]] std::map<std::string, RecipientSet> leaving() const;
    [[nodiscard]] bool is_delivering() const { return is_asking_ || !deliveries_.empty(); }
    // What became of the last message of `doctor --test-mail`.
    [[nodiscard]] const TestRelease& last_test() const { return last_test_; }

private:
    struct Pending {
        Delivery delivery;
        bool is_ready = false;                    // it has a connection
        std::optional<ReleaseQuestion> question;  // none if it needs no verdict
        std::optional<ReleaseVerdict> answer;     // none if the limiter is down
    };
    struct Finished {
        std::shared_ptr<const Delivery> delivery;
        DeliveryResult result;
        TimePoint at;
    };
    struct Unreadable {
        std::uint32_t tries = 0;
        TimePoint next_try;
        std::optional<Turn> turn;  // kept until then, so that the sender's later mail stays behind it
    };

    // Returns nothing if the entry had to be brought up to date first.
    std::optional<Pending> prepare(const Turn& turn, bool has_connection);
    void assign_connections();
    // Returns the recipients that may go; the others are put back.
    RecipientSet apply_answer(Pending& pending, TimePoint now);
    std::shared_ptr<const Delivery> start(Delivery delivery, TimePoint now);
    void abandon_round();
    void start_storing();
    void finish_storing();

    Queue& queue_;
    QueueThreads& threads_;
    LimiterClient& limiter_;
    AttemptFile& attempts_;
    BusyMail busy_;
    std::vector<Pending> round_;
    std::map<std::string, std::size_t> ready_;  // by route: the connections that no message of the round has yet
    bool is_asking_ = false;
    bool has_answers_ = false;
    bool found_no_turn_ = false;
    std::map<std::string, std::shared_ptr<const Delivery>> deliveries_;
    std::set<std::string> unsent_;  // the IDs of those that are charged for, and have yet to send their final dot
    std::set<std::string> refunded_at_stop_;
    std::vector<Finished> finished_;
    // Outcomes move here while they are being stored, and stay until that has succeeded.
    std::shared_ptr<std::vector<Finished>> storing_ = std::make_shared<std::vector<Finished>>();
    std::future<void> stored_;
    std::vector<Turn> to_end_;
    std::map<std::string, Unreadable> unreadable_;
    bool fails_to_store_ = false;
    TestRelease last_test_;
    bool stopping_ = false;
};

}  // namespace mailweir

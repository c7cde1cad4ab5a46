// A QueueFixture is a whole mailweir without its sockets: the real spool, schedule and limiter, on a clock that the
// test sets, with a relay that answers as the test says.
#pragma once

#include "common/base/failure.hpp"
#include "delayq/backend/local/local_intake.hpp"
#include "delayq/backend/local/local_message_store.hpp"
#include "delayq/backend/local/local_schedule.hpp"
#include "delayq/backend/shared/shared_schedule.hpp"
#include "delayq/delivery/dispatcher.hpp"
#include "delayq/scheduler/rescan.hpp"
#include "delayq/scheduler/timers.hpp"
#include "delayq/service/queue_command_handler.hpp"
#include "delayq/spool/spool_writer.hpp"
#include "limiter/service/limiter.hpp"
#include "tests/unit/support/limiter_fixture.hpp"
#include "tests/unit/support/redis_server.hpp"

namespace mailweir::test {

using Fate = TransactionResult::Fate;

struct DirectPeer final : ControlPeer {
    std::string exchange(std::string_view name, std::string_view record) override {
        if (down) throw Failure(EX_UNAVAILABLE, "down");
        if (name == "release") ++asks;
        return handlers.find(name)->second(record);
    }
    ControlHandlers handlers;
    bool down = false;
    int asks = 0;
};

struct SidecarParts {
    SidecarParts(const StateDir& state, const QueueSettings& settings, std::unique_ptr<Schedule> schedule,
                 ControlPeer& milter)
        : queue(state, settings, std::make_unique<LocalMessageStore>(state), std::move(schedule)),
          limiter_client(milter, queue.log()) {}

    Queue queue;
    LimiterClient limiter_client;
    LocalIntake intake{queue};
    Rescan rescan{queue, limiter_client};
    Dispatcher dispatcher{queue, limiter_client};
    QueueCommandHandler commands{queue, [](const std::string&) { return std::nullopt; }};
};

struct QueueFixture : LimiterFixture {
    QueueFixture() { milter.handlers = limiter.handlers(); }

    void start(std::string_view toml) {
        const Config config = config_of(toml);
        rules = config.rules;
        settings = config.queue;
        limiter.replace_rules(rules);
        if (!sidecar) return restart_sidecar();
        sidecar->queue.configure(settings);
    }

    void restart_sidecar() {
        sidecar.reset();
        sidecar = std::make_unique<SidecarParts>(state, settings, open_schedule(), milter);
    }

    // CTest runs the suites that are labelled "schedule" a second time, with this set.
    std::unique_ptr<Schedule> open_schedule() {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets any
        if (std::getenv("MAILWEIR_TEST_SHARED_SCHEDULE") == nullptr)
            return std::make_unique<LocalSchedule>(state.schedule(), Log("delayq"));
        if (!script) script.emplace(RedisServer::client(), random_token(10), 1h, clock());
        return std::make_unique<SharedSchedule>(*script);
    }

    // As the milter would. The label stands in for the queue ID, and names the message in `sent`.
    std::string submit(const std::string& label, const Message& message, const std::string& notify = "") {
        now += 1us;
        const Verdict verdict = verdict_on(message);
        BOOST_TEST_REQUIRE(!verdict.refusal);
        const RecipientSet passed = without(first_recipients(message.recipients.size()), verdict.all_held());
        if (!passed.empty()) note_sent(label, message, passed);
        if (verdict.held.empty()) return "";
        const auto content = spool.begin();
        content->append("Subject: " + label + "\r\n\r\nbody\r\n");
        return spool.hold(*content, {.queue_id = label,
                                     .arrived = now,
                                     .message = message,
                                     .recipient_options = {message.recipients.size(), {notify, ""}},
                                     .held = verdict.held,
                                     .paid = paid_by(verdict.receipts, passed)});
    }

    // Does all that the sidecar does in a step, except for dispatching.
    void tend() {
        auto& [queue, limiter_client, intake, rescan, dispatcher, commands] = *sidecar;
        limiter_client.probe();
        queue.freezes().refresh();
        if (limiter_client.take_change()) {
            queue.schedule().wait_queue().open_all();
            rescan.restart();
        }
        while (intake.take_new() || intake.sweep() || rescan.step() || end_timers(queue, now) ||
               expire(queue, dispatcher.busy())) {
        }
    }

    std::shared_ptr<const Delivery> next_delivery(const std::string& route = "") {
        tend();
        Dispatcher::Step step{Dispatcher::Step::Kind::moved_on};
        while (step.kind == Dispatcher::Step::Kind::moved_on) step = sidecar->dispatcher.step(route, true, now);
        return step.delivery;
    }

    void answer(const std::shared_ptr<const Delivery>& delivery) {
        const Envelope& envelope = delivery->entry.envelope;
        const auto judge = [&](const std::string& to) {
            const Fate fate = fates.contains(to) ? fates[to] : Fate::delivered;
            return TransactionResult::OfRecipient{fate,
                                                  {fate == Fate::refused ? "5.1.1" : "4.0.0", "said the relay", true}};
        };
        TransactionResult result;
        RecipientSet delivered;
        if (delivery->standing.returning) {
            result.recipients = {judge(envelope.message.sender)};
            if (result.recipients[0].fate == Fate::delivered)
                note_sent("report:" + envelope.queue_id, envelope.message, delivery->recipients);
        } else {
            for (const std::uint32_t at : delivery->recipients)
                if (result.recipients.emplace_back(judge(envelope.message.recipients[at])).fate == Fate::delivered)
                    delivered.push_back(at);
        }
        if (!delivered.empty()) note_sent(envelope.queue_id, envelope.message, delivered);
        sidecar->dispatcher.finish(delivery, result, now);
    }

    // Lets that much time pass at once, delivers all that can go, and returns what has been sent since the last call:
    // "a b*2" is message a, and then message b to two of its several recipients.
    std::string after(Duration time, const std::string& route = "") {
        tend();
        now += time;
        if (!sidecar->queue.messages().paused()) sidecar->queue.schedule().advance_clock(time);
        while (const auto delivery = next_delivery(route)) answer(delivery);
        const WaitQueue waiting = sidecar->queue.schedule().wait_queue();
        if (const auto drained = waiting.drained_counters();
            sidecar->limiter_client.update_backlog_flags(waiting.overdue_counters(now), drained))
            waiting.forget_drained(drained);
        return spaced(std::exchange(sent, {}));
    }

    std::vector<Listing> work(QueueAction verb, const Selection& selection = {}) {
        tend();
        return sidecar->commands.work_on({.verb = verb, .selection = selection}, now).mail;
    }

    // "a=paced b=manual"
    std::string states() {
        Texts all;
        for (const Listing& held : work(QueueAction::list))
            all.push_back(held.queue_id + '=' + boost::describe::enum_to_string(held.state, ""));
        return spaced(all);
    }

    void note_sent(const std::string& label, const Message& message, const RecipientSet& recipients) {
        sent.push_back(message.recipients.size() == 1 ? label : fmt::format("{}*{}", label, recipients.size()));
    }

    Scratch scratch;
    StateDir state{scratch.path()};
    SpoolWriter spool{state.spool(), {.min_free = 0}};
    Limiter limiter{{}, store};
    DirectPeer milter;
    QueueSettings settings;
    std::optional<ScheduleScript> script;
    std::unique_ptr<SidecarParts> sidecar;
    std::map<std::string, Fate> fates;  // by address; any other is delivered
    Texts sent;
};

}  // namespace mailweir::test

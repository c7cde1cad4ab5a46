// A QueueFixture is a whole mailweir without its sockets: the real spool, schedule and limiter, on a clock that the
// test sets, with a relay that answers as the test says.
#pragma once

#include "delayq/backend/local/local_schedule.hpp"
#include "delayq/backend/shared/shared_schedule.hpp"
#include "delayq/forecast/forecast.hpp"
#include "limiter/controls/directive_file.hpp"
#include "limiter/service/limiter.hpp"
#include "spool/spool_writer.hpp"
#include "tests/unit/support/limiter_fixture.hpp"
#include "tests/unit/support/redis_server.hpp"
#include "tests/unit/support/sidecar_parts.hpp"

namespace mailweir::test {

using Fate = TransactionResult::Fate;

struct QueueFixture : LimiterFixture {
    // `open_store` returns a store to use in place of the one in memory.
    explicit QueueFixture(const std::function<CounterStore&(HandClock&)>& open_store = {})
        : limiter({}, open_store ? open_store(*this) : store) {
        milter.handlers = limiter.handlers();
    }

    void start(std::string_view toml) { start(config_of(toml)); }

    void start(const Config& config) {
        settings = config.queue;
        limiter.replace_rules(config.rules);
        rules = *limiter.rules();
        if (!sidecar) return restart_sidecar();
        sidecar->engine.changes().configure(settings);
    }

    void restart_sidecar() {
        milter.waiting.clear();
        sidecar.reset();
        sidecar = std::make_unique<SidecarParts>(state, settings, open_schedule(), milter);
    }

    // CTest runs the suites that are labelled "schedule" a second time, with this set.
    std::unique_ptr<Schedule> open_schedule() {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets any
        if (std::getenv("MAILWEIR_TEST_SHARED_SCHEDULE") == nullptr)
            return std::make_unique<LocalSchedule>(state.schedule(), Log("delayq"), clock());
        if (!script) script.emplace(RedisServer::client(), prefix = random_token(10), 1h, clock());
        auto schedule = std::make_unique<SharedSchedule>(*script);
        schedule->newest_id();  // which reads it
        return schedule;
    }

    // Redis expires them by its own clock, which a test cannot turn.
    void lapse_leases() const {
        static const RedisScript lapse{
            "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end return 0"};
        if (script) RedisServer::client().run(lapse, {prefix}, {redis_key_prefix(prefix) + "queue:lease:*"});
    }

    // As the milter would. The label stands in for the queue ID, and names the message in `sent`.
    std::string submit(const std::string& label, const Message& message, const std::string& notify = "") {
        now += 1us;
        const Verdict verdict = verdict_on(message);
        BOOST_TEST_REQUIRE(!verdict.refusal);
        return carry_out(verdict, label, message, notify);
    }

    // Passes and holds the recipients as the verdict says. Returns the ID of the held message, or "".
    std::string carry_out(const Verdict& verdict, const std::string& label, const Message& message,
                          const std::string& notify = "") {
        const RecipientSet passed = without(first_recipients(message.recipients.size()), verdict.all_held());
        passed_on = held_mail({.envelope = {.message = message}}, passed).message.recipients;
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

    void set_frozen(const std::string& key, bool frozen) {
        rules.directives->order({.counter = {"", key}, .in_force = frozen}, now += 1us);
        save_directives(state.directives(), rules.directives->all());
    }

    void approve(const std::string& key) {
        rules.directives->order(
            {.kind = Directive::Kind::approval, .counter = {"", key}, .in_force = true, .arrived_by = now}, now + 1us);
        now += 1us;
        save_directives(state.directives(), rules.directives->all());
    }

    // Takes steps until nothing is left to do. One more is needed to act on what the milter has answered in the last.
    void settle() {
        sidecar->engine.limiter().probe();
        while (sidecar->engine.step(sidecar->relay, now) || sidecar->engine.step(sidecar->relay, now)) {
        }
    }

    // Does all that the sidecar can do without a connection.
    void tend() {
        sidecar->relay.connections = 0;
        settle();
    }

    std::shared_ptr<const Delivery> next_delivery(const std::string& route = "") {
        tend();
        StandingRelay& relay = sidecar->relay;
        relay.route = route;
        relay.connections = 1;
        settle();
        relay.connections = 0;
        return relay.started.empty() ? nullptr : std::exchange(relay.started, {}).front();
    }

    void finish(const std::shared_ptr<const Delivery>& delivery, TransactionResult result) {
        sidecar->dispatcher.finish(delivery, {std::move(result)}, now);
        sidecar->dispatcher.store_outcomes(now);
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
        finish(delivery, result);
    }

    // Lets that much time pass at once, delivers all that can go, and returns what has been sent since the last call:
    // "a b*2" is message a, and then message b to two of its several recipients.
    std::string after(Duration time, const std::string& route = "") {
        tend();
        now += time;
        if (!sidecar->queue().messages().paused()) sidecar->queue().schedule().advance_clock(time);
        while (const auto delivery = next_delivery(route)) answer(delivery);
        sidecar->engine.changes().renew_backlog_flags();
        return spaced(std::exchange(sent, {}));
    }

    std::vector<Listing> work(QueueAction verb, const Selection& selection = {}) {
        tend();
        return sidecar->commands.work_on({.verb = verb, .selection = selection}, now).mail;
    }

    Forecast forecast() {
        sidecar->take_new_mail();
        QueueSample sample = QueueSample::of(sidecar->queue(), {.leaving = sidecar->dispatcher.leaving()});
        Departures departures =
            run_ahead(rules, limiter.store(), unpack<RunAhead>(pack(sample.request), Reading::strict));
        return {std::move(sample), std::move(departures)};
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
    Limiter limiter;
    DirectPeer milter;
    QueueSettings settings;
    std::string prefix;
    std::optional<ScheduleScript> script;
    std::unique_ptr<SidecarParts> sidecar;
    std::map<std::string, Fate> fates;  // by address; any other is delivered
    Texts sent;
    Texts passed_on;  // the recipients of the last new message that were not held
};

}  // namespace mailweir::test

// A deterministic simulation of the real engine and limiter. A seed decides the rules, and then a sequence of mail,
// commands, reloads, crashes and faults, in which the milter and the relay answer late or not at all. Promises checks
// each delivery, and at the end all that was not deleted must have left.
//
// MAILWEIR_SIMULATION_SEEDS=N runs N seeds; MAILWEIR_SIMULATION_SEEDS=N-M runs those from N to M.
#include <random>

#include "common/base/text.hpp"
#include "tests/unit/support/promises.hpp"
#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(simulation, *boost::unit_test::label("schedule"))

class Incident : QueueFixture {
public:
    explicit Incident(std::uint64_t seed) : random_(seed) {
        for (const char* per : {"user", "recipient_domain", "global"})
            if (!one_in(4) || (limits_.empty() && per[0] == 'g'))
                limits_.push_back({per, one_in(2), 1 + below(4), static_cast<int>(3 + below(10)) * 1s});
        connections_ = 1 + below(4);
        per_key_ = 1 + below(connections_);
        has_fixed_hold_ = one_in(4);
        load_config();
        milter.slow = true;
    }

    void run(int events) {
        const std::vector<std::pair<double, void (Incident::*)()>> kinds{
            {9, &Incident::new_mail},         {30, &Incident::step},         {30, &Incident::milter_answers},
            {20, &Incident::relay_answers},   {7, &Incident::time_passes},   {2, &Incident::command},
            {1.5, &Incident::freeze_or_thaw}, {0.5, &Incident::pause},       {0.7, &Incident::reload},
            {0.7, &Incident::crash},          {0.7, &Incident::milter_fails}};
        std::vector<double> weights;
        for (const auto& kind : kinds) weights.push_back(kind.first);
        std::discrete_distribution<std::size_t> choose(weights.begin(), weights.end());
        for (int i = 0; i < events; ++i) (this->*kinds[choose(random_)].second)();
        drain();
    }

private:
    std::size_t below(std::size_t bound) { return random_() % bound; }
    bool one_in(std::size_t chances) { return below(chances) == 0; }
    std::string any_login() { return fmt::format("u{}", below(3)); }

    void load_config() {
        std::string toml =
            fmt::format("relay = [{{ connections = {}, connections_per_key = {} }}]\n", connections_, per_key_);
        for (const Promises::Limit& limit : limits_)
            toml += rule(limit.per, fmt::format("action = 'quarantine'; per = '{}'; period = '{}s'; {} = {}", limit.per,
                                                limit.period.count(), limit.counts_recipients ? "recipients" : "count",
                                                limit.amount));
        if (has_fixed_hold_)
            toml += rule("wait", "always = true; action = 'quarantine'; hold = '4s'; when = { user = ['u0'] }");
        BOOST_TEST_MESSAGE(toml);
        start(toml);
    }

    void new_mail() {
        Message message = mail("from@example.org", {});
        message.user = any_login();
        for (std::size_t i = one_in(4) ? 2 + below(3) : 1; i > 0; --i)
            message.recipients.push_back(fmt::format("r{}@d{}.example", i, below(3)));
        const std::size_t number = promises_.all.size();
        Promises::Mail& noted = promises_.all.emplace_back(
            Promises::Mail{.login = message.user, .owed = {message.recipients.begin(), message.recipients.end()}});
        const std::string id = submit(std::to_string(number), message);
        BOOST_TEST_MESSAGE("mail " << number << ' ' << message.user << ' ' << spaced(message.recipients)
                                   << ", passed: " << spaced(passed_on));
        if (!passed_on.empty()) promises_.delivered(number, passed_on, now, limits_);
        noted.id = id;
        if (!id.empty() && message.recipients.size() == 1) noted.order_class = message.user + message.recipients[0];
    }

    void step() {
        StandingRelay& relay = sidecar->relay;
        relay.connections = one_in(8) && !is_draining_ ? below(connections_) : connections_;
        relay.checks = below(3);
        relay.needs_connection = false;
        sidecar->engine.step(relay, now);
        for (const auto& [id, lanes] : sidecar->dispatcher.busy()) BOOST_TEST_MESSAGE("turn " << describe(id, lanes));
        collect();
        unstored_.clear();
    }

    std::string describe(const std::string& id, const std::vector<Lane>& lanes) {
        std::string text =
            std::to_string(std::ranges::find(promises_.all, id, &Promises::Mail::id) - promises_.all.begin());
        for (const Lane& lane : lanes)
            for (const CounterId& counter : lane.counters) text += ' ' + counter.key;
        return text;
    }

    void collect() {
        sidecar->relay.start_deliveries(now);
        for (const auto& delivery : sidecar->relay.started) limits_of_.try_emplace(delivery->secret, limits_);
    }

    // The sidecar acts on an answer at once, so no time passes in between.
    void milter_answers() {
        for (std::size_t i = 1 + below(3); i > 0 && !milter.waiting.empty(); --i) milter.answer_one();
        collect();
    }

    void relay_answers() {
        auto& started = sidecar->relay.started;
        if (started.empty()) return;
        const auto chosen = started.begin() + static_cast<std::ptrdiff_t>(below(started.size()));
        const auto delivery = std::move(*chosen);
        started.erase(chosen);
        const std::size_t number = std::stoul(delivery->entry.envelope.queue_id);
        DeliveryResult result;
        Texts taken;
        for (const std::uint32_t at : delivery->recipients) {
            const bool is_deferred = !is_draining_ && one_in(12);
            result.recipients.push_back(
                {is_deferred ? Fate::deferred : Fate::delivered, {"4.0.0", "said the relay", true}});
            if (is_deferred) promises_.all[number].order_class.clear();
            if (!is_deferred) taken.push_back(delivery->entry.envelope.message.recipients[at]);
        }
        if (!sidecar->dispatcher.is_wanted(*delivery)) {
            result.end = TransactionResult::End::untried;
            result.recipients.assign(result.recipients.size(), {});
        } else if (!taken.empty()) {
            BOOST_TEST_MESSAGE("delivered " << number << " to " << spaced(taken));
            promises_.delivered(number, taken, delivery->started, limits_of_.at(delivery->secret));
            unstored_.emplace_back(number, taken);
        }
        sidecar->dispatcher.finish(delivery, result, now);
    }

    void time_passes() {
        const Duration time = static_cast<int>(1 + below(3000)) * 1ms;
        BOOST_TEST_MESSAGE(format_duration(time) << " pass");
        now += time;
        sidecar->engine.limiter().probe();
        sidecar->engine.changes().renew_backlog_flags();
    }

    void command() {
        if (promises_.all.empty()) return;
        const std::array verbs{QueueAction::hold, QueueAction::release, QueueAction::release, QueueAction::remove};
        act(verbs.at(below(verbs.size())), promises_.all[below(promises_.all.size())]);
    }

    void act(QueueAction verb, Promises::Mail& mail) {
        if (mail.owed.empty() || mail.is_deleted) return;
        BOOST_TEST_MESSAGE(boost::describe::enum_to_string(verb, "") << ' ' << &mail - promises_.all.data());
        sidecar->queue().freezes().refresh();
        sidecar->take_new_mail();
        sidecar->commands.work_on({.verb = verb, .selection = {.ids = {mail.id}}}, now);
        mail.order_class.clear();
        mail.is_held = verb == QueueAction::hold;
        mail.is_deleted = verb == QueueAction::remove;
        mail.is_released = verb == QueueAction::release;
        mail.was_released = mail.was_released || mail.is_released;
    }

    void freeze_or_thaw() {
        const std::string login = any_login();
        const bool freezes = promises_.frozen.erase(login) == 0 && one_in(2);
        BOOST_TEST_MESSAGE((freezes ? "freeze " : "thaw ") << login);
        set_frozen("user:" + login, freezes);
        if (freezes) promises_.frozen.insert(login);
        for (Promises::Mail& mail : promises_.all)
            if (freezes && mail.login == login) mail.is_released = false;
    }

    void pause() {
        promises_.paused = !promises_.paused && one_in(3);
        BOOST_TEST_MESSAGE((promises_.paused ? "pause" : "resume"));
        sidecar->commands.set_paused(promises_.paused);
    }

    void reload() {
        limits_[below(limits_.size())].amount = 1 + below(4);
        now += 1us;
        load_config();
    }

    void crash() {
        const bool loses_schedule = one_in(3);
        BOOST_TEST_MESSAGE("crash" << (loses_schedule ? ", and the schedule is lost" : ""));
        for (const auto& [number, taken] : std::exchange(unstored_, {}))
            promises_.all[number].may_repeat.insert(taken.begin(), taken.end());
        if (one_in(2)) milter.answer_all();
        milter.waiting.clear();
        lapse_leases();
        sidecar.reset();
        if (loses_schedule) {
            LocalSchedule::discard(state.schedule());
            script.reset();
        }
        restart_sidecar();
    }

    // The milter stops, starts, or hangs. What it reads after a hang, it reads before or after the sidecar is back.
    void milter_fails() {
        for (const DirectPeer::Request& request : std::exchange(unread_, {})) milter.carry_out(request);
        unread_ = milter.time_out();
        if (one_in(2))
            for (const DirectPeer::Request& request : std::exchange(unread_, {})) milter.carry_out(request);
        milter.down = !milter.down && one_in(4);
        BOOST_TEST_MESSAGE((milter.down ? "the milter is down" : "the milter has hung"));
    }

    void drain() {
        BOOST_TEST_MESSAGE("drain");
        is_draining_ = true;
        milter.down = false;
        for (const std::string& login : std::exchange(promises_.frozen, {})) set_frozen("user:" + login, false);
        if (promises_.paused) pause();
        for (Promises::Mail& mail : promises_.all)
            if (mail.is_held) act(QueueAction::release, mail);
        // Under the slowest limit, each recipient takes 12 s.
        const TimePoint deadline = now + 2min + static_cast<int>(promises_.all.size()) * 4 * 12s;
        do {
            time_passes();
            for (int quiet = 0; quiet < 2; ++quiet) {
                step();
                if (!milter.waiting.empty() || !sidecar->relay.started.empty()) quiet = 0;
                while (!milter.waiting.empty()) milter_answers();
                while (!sidecar->relay.started.empty()) relay_answers();
                if (sidecar->relay.needs_connection) break;
            }
        } while (!sidecar->queue().schedule().totals().empty() && now < deadline);
        promises_.require_nothing_owed();
        BOOST_TEST(std::filesystem::is_empty(state.spool() / "queue"));
    }

    std::mt19937_64 random_;
    Promises promises_;
    std::vector<Promises::Limit> limits_;
    std::map<std::string, std::vector<Promises::Limit>> limits_of_;  // by a delivery's secret
    std::size_t connections_;
    std::size_t per_key_;
    bool has_fixed_hold_;
    bool is_draining_ = false;
    std::vector<std::pair<std::size_t, Texts>> unstored_;  // delivered since the last step
    std::deque<DirectPeer::Request> unread_;
};

BOOST_AUTO_TEST_CASE(keeps_the_promises_through_any_incident) {
    const char* asked = std::getenv("MAILWEIR_SIMULATION_SEEDS");  // NOLINT(concurrency-mt-unsafe): nothing sets any
    const std::vector<std::string_view> range = split(asked != nullptr ? asked : "12", '-');
    const std::uint64_t last = parse_number(range.back()).value_or(0);
    BOOST_TEST_REQUIRE(last > 0U, "MAILWEIR_SIMULATION_SEEDS is neither N nor N-M");
    for (std::uint64_t seed = range.size() > 1 ? parse_number(range[0]).value_or(1) : 1; seed <= last; ++seed) {
        BOOST_TEST_CONTEXT("seed " << seed) {
            Incident(seed).run(500);
        }
    }
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test

// An Incident is one run of the simulation. It plays mail, commands, reloads, crashes and faults against the real
// engine and limiter, with a milter and a relay that answer late or not at all, and tells Promises of all that happens.
#pragma once

#include "common/control/call.hpp"
#include "delayq/service/deleted_mail.hpp"
#include "limiter/decision/back_off.hpp"
#include "limiter/decision/earning.hpp"
#include "limiter/decision/facts.hpp"
#include "limiter/decision/freeze.hpp"
#include "limiter/decision/judge.hpp"
#include "limiter/decision/learning.hpp"
#include "sources/binding.hpp"
#include "tests/unit/simulation/faulty_store.hpp"
#include "tests/unit/simulation/promises.hpp"
#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {

// What must exist before the fixture does.
struct DrawnParts {
    explicit DrawnParts(std::uint64_t seed) : dice(seed) {}

    Dice dice;
    DrawnSite site{dice};
    FaultyStore counters;
};

class Incident : DrawnParts, QueueFixture {
public:
    explicit Incident(std::uint64_t seed)
        : DrawnParts(seed), QueueFixture([&parts = static_cast<DrawnParts&>(*this)](HandClock& time) -> CounterStore& {
              time.now += start_of_incident;
              return parts.counters.open(time, parts.site.on_failure);
          }) {
        handle<ReportBacklog>(milter.handlers, [this](const ReportBacklog& report) {
            if (rules.directives->thawed_at(report.counter.key) > report.thawed) return true;
            const BacklogVerdict verdict = judge_backlog(rules, report.counter, report.waiting, limiter.store());
            if (verdict == BacklogVerdict::freeze) freeze_by_rule_of(report.counter);
            return verdict != BacklogVerdict::in_doubt;
        });
        handle<GiveNotice>(milter.handlers, [](const GiveNotice&) { return true; });
        if (site.has(&DrawnLimit::has_source) && dice.one_in(3)) site.source = SourceState::no_copy;
        load_config();
        watch_expiry();
        for (const DrawnLimit& limit : site.limits)
            if (limit.is_established) limiter.store().raise({earning_since(*rules.find(limit.per), now - 1000h)});
        for (const char* login : {login_with_plan, login_with_override}) {
            const SentMail earlier{login, login, {"r1@d0.example", "r1@d1.example"}, now - 1h};
            learn_from(rules, {&earlier, 1}, limiter.store());
            for (const std::string& to : earlier.recipients) promises_.surely_known.emplace(login, to);
        }
        promises_.maybe_known = promises_.surely_known;
        // These let newer mail pass older mail on purpose.
        keeps_order_ = !site.has(&DrawnLimit::applies_in_hours) && !site.has(&DrawnLimit::has_only_source) &&
                       !site.has_fixed_excess;
        milter.slow = true;
    }

    void check_forecast(ForecastTally& tally) const { promises_.check_forecast(site, tally); }

    void run(int events) {
        const std::vector<std::pair<double, void (Incident::*)()>> kinds{
            {9, &Incident::new_mail},        {2, &Incident::calm_mail},      {30, &Incident::step},
            {30, &Incident::milter_answers}, {20, &Incident::relay_answers}, {7, &Incident::time_passes},
            {0.8, &Incident::relay_is_down}, {2, &Incident::command},        {1.5, &Incident::freeze_or_thaw},
            {0.4, &Incident::approve_login}, {0.5, &Incident::pause},        {0.7, &Incident::reload},
            {0.7, &Incident::crash},         {0.7, &Incident::milter_fails}, {1.5, &Incident::receiver_answers},
            {1, &Incident::source_changes},  {1.5, &Incident::redis_fails},  {0.2, &Incident::start_afresh},
            {1, &Incident::delete_and_undo}};
        std::vector<double> weights;
        weights.reserve(kinds.size());
        for (const auto& kind : kinds) weights.push_back(kind.first);
        std::discrete_distribution<std::size_t> choose(weights.begin(), weights.end());
        for (int i = 0; i < events; ++i) (this->*kinds[choose(dice.random)].second)();
        drain();
    }

private:
    const char* any_login() { return dice.one_of({delayed_login, login_with_plan, login_with_override}); }
    [[nodiscard]] bool mail_expires() const { return site.lifetime < 1h; }

    void load_config() {
        BOOST_TEST_MESSAGE(site.toml() << "on_failure " << site.on_failure << ", source "
                                       << static_cast<int>(site.source));
        Config config = config_of(site.toml());
        if (const DrawnLimit& limit = site.limits.front(); limit.has_source && site.source != SourceState::no_copy) {
            TableBuilder plans({"key", limit.metric()});
            plans.add(1,
                      {login_with_plan,
                       site.source == SourceState::good ? std::to_string(limit.in_metric(limit.amount + 1)) : "1,000"});
            Binding("plans", plans.table, config.rules).give_to(config.rules);
        }
        start(config);
    }

    void watch_expiry() {
        sidecar->queue().events().note_in_history = [this](const HistoryEvent& event) {
            if (event.kind != HistoryEvent::Kind::failed) return;
            BOOST_TEST_MESSAGE("expired " << event.queue_id << " for " << spaced(event.recipients));
            promises_.expired(std::stoul(event.queue_id), event.recipients, site);
        };
    }

    void new_mail() {
        Message message = mail("s0@example.org", {});
        if (site.limits.front().distinct_senders > 0) message.sender = fmt::format("s{}@example.org", dice.below(3));
        message.user = any_login();
        for (std::size_t i = dice.one_in(4) ? 2 + dice.below(3) : 1; i > 0; --i)
            message.recipients.push_back(fmt::format("r{}@d{}.example", i, dice.below(3)));
        if (site.has_trap && dice.one_in(5)) message.recipients.emplace_back(trap_address);
        if (site.has_priorities && dice.one_in(2)) message.headers["subject"] = dice.one_of({"code", "offer"});
        receive(message);
    }

    void calm_mail() {
        // The slowest limit is one message in 12 s, and its room may come a slot late.
        if (now < last_calm_mail_ + 14s) return;
        last_calm_mail_ = now;
        Message message = mail(calm_login, {fmt::format("r{}@d0.example", promises_.all.size())});
        message.user = calm_login;
        receive(message);
    }

    // As the milter would.
    void receive(Message message) {
        const std::size_t number = promises_.all.size();
        const std::string subject = message.headers.empty() ? "" : message.headers.at("subject");
        promises_.all.push_back({.login = message.user, .sender = message.sender, .subject = subject});
        const Texts offered = message.recipients;
        BOOST_TEST_MESSAGE("mail " << number << ' ' << message.user << ' ' << message.sender << ' ' << spaced(offered)
                                   << ' ' << subject << " at " << rfc3339(now));
        const TimePoint arrived = now += 1us;
        if (site.has_webmail && number % 2 == 0) {
            message.client = "127.0.0.1";
            message.headers["x-user"] = std::exchange(message.user, "");
            identify(rules.identities, message, rules.addresses);
            BOOST_REQUIRE(message.is_identified);
        }
        const auto refusals = refuse_early(rules, message, limiter.store());
        for (std::size_t i = 0; i < offered.size(); ++i)
            if (const auto& refusal = refusals[i]; refusal && refusal->code >= 500)
                promises_.turned_away(number, offered[i], refusal->counter.rule, site);
        if (message.recipients.empty()) return;

        const Judgement judgement = judge(rules, message, limiter.store(), arrived);
        if (const auto& refusal = judgement.verdict.refusal) {
            if (refusal->code >= 500) promises_.turned_away(number, "", refusal->counter.rule, site);
            return;
        }
        for (const HeldRecipients& dropped : judgement.discards.held)
            for (const std::uint32_t at : dropped.recipients)
                promises_.turned_away(number, message.recipients[at], dropped.holds.front().rule, site);
        if (judgement.drops_all()) return;
        if (judgement.drops_any()) keep_only(message.recipients, judgement.kept);

        promises_.accepted(number, message.recipients, arrived, site);
        const std::string id = carry_out(judgement.verdict, std::to_string(number), message);
        BOOST_TEST_MESSAGE("  passed: " << spaced(passed_on));
        // Mail that came frozen may wait for a limit that other mail has met on arrival.
        const bool has_unmet_limit = promises_.all[number].came_frozen && !site.limits.back().paces();
        if (keeps_order_ && message.recipients.size() == 1)
            promises_.all[number].order_class = fmt::format("{} {} {} {} {}", message.user, message.sender,
                                                            message.recipients[0], has_unmet_limit, subject);
        if (!passed_on.empty()) promises_.delivered(number, passed_on, arrived, site);
        // No value yields to mail that the limiter has yet to hear of.
        if (!passed_on.empty() && milter.waiting.empty()) promises_.passed_waiting_mail(number, arrived, site);
        promises_.all[number].id = id;
        note_holds(judgement.verdict, promises_.all[number]);
        for (const CounterId& counter : tally_excess(rules, judgement.verdict, limiter.store()))
            freeze_by_rule_of(counter);
    }

    void note_holds(const Verdict& verdict, Promises::Mail& mail) {
        for (const HeldRecipients& held : verdict.held) {
            for (const Hold& hold : held.holds) {
                BOOST_TEST_MESSAGE("  held by " << hold.rule << ' ' << hold.key << ' ' << hold.distinct);
                mail.is_held_for_value = mail.is_held_for_value || !hold.distinct.empty();
                const auto is_under_key = [&](const Hold& other) {
                    return other.rule == hold.rule && !other.key.empty();
                };
                const auto limit = std::ranges::find(site.limits, hold.rule, &DrawnLimit::per);
                if (limit == site.limits.end()) continue;
                BOOST_TEST_REQUIRE(std::ranges::any_of(held.holds, is_under_key), "a limit holds mail under no key");
                mail.keeps_hours = mail.keeps_hours || (limit->has_release_hours && verdict.held.size() == 1);
            }
        }
        mail.keeps_hours = mail.keeps_hours || (site.has_office_hours && mail.login == login_with_plan);
        // With other limits, or a source with no copy, the mail may step aside, and it then holds nothing back.
        mail.awaits_sender_room = site.limits.size() == 1 && !site.has_priorities &&
                                  !site.has(&DrawnLimit::has_reserve) && site.source != SourceState::no_copy &&
                                  !site.has(&DrawnLimit::is_for_strangers) && !site.limits.front().is_calendar() &&
                                  verdict.held.size() == 1 && verdict.held[0].holds.size() == 1 &&
                                  !verdict.held[0].holds[0].distinct.empty();
    }

    void freeze_by_rule_of(const CounterId& counter) {
        const std::string login = counter.key.substr(counter.key.find(':') + 1);
        if (promises_.frozen.contains(login)) return;
        BOOST_TEST_MESSAGE("the rule freezes " << login);
        promises_.frozen_by_rule(login, site);
        promises_.forecast_at.reset();
        set_login_frozen(login, true);
    }

    // A `distinct` limit may first hold a message when its turn comes.
    void note_mail_held_for_values() {
        const auto has_value = [](const Standing& standing) {
            return std::ranges::any_of(standing.holds, [](const Hold& hold) { return !hold.distinct.empty(); });
        };
        for (Promises::Mail& mail : promises_.all)
            if (const auto entry = mail.owed.empty() ? std::nullopt : sidecar->queue().schedule().get(mail.id))
                mail.is_held_for_value = mail.is_held_for_value || !entry->recipients(has_value).empty();
    }

    void set_login_frozen(const std::string& login, bool is_frozen) {
        set_frozen("user:" + login, is_frozen);
        promises_.frozen.erase(login);
        if (is_frozen) promises_.frozen.insert(login);
        for (Promises::Mail& mail : promises_.all) {
            if (!is_frozen || mail.login != login) continue;
            mail.is_released = false;
            mail.was_frozen = true;
            mail.awaits_sender_room = false;
        }
    }

    void step() {
        // Compilers evaluate arguments in different orders, so a call may have only one throw of the dice.
        const std::size_t checks = dice.below(3);
        const std::size_t connections = dice.one_in(8) ? dice.below(site.connections) : site.connections;
        step_on(site.diverts && dice.one_in(2) ? "other" : "", connections, checks);
    }

    void step_on(const std::string& route, std::size_t connections, std::size_t checks) {
        StandingRelay& relay = sidecar->relay;
        relay.route = route;
        relay.connections = connections;
        relay.checks = checks;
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
            for (const CounterId& counter : lane.counters) text += ' ' + counter.rule + ':' + counter.key;
        return text;
    }

    void collect() {
        sidecar->relay.start_deliveries(now);
        for (const auto& delivery : sidecar->relay.started) site_of_.try_emplace(delivery->secret, site);
    }

    // The sidecar acts on an answer at once, so no time passes in between.
    void milter_answers() {
        for (std::size_t i = 1 + dice.below(3); i > 0 && !milter.waiting.empty(); --i) {
            milter.answer_one();
            collect();
        }
    }

    void relay_answers() {
        auto& started = sidecar->relay.started;
        if (started.empty()) return;
        const auto chosen = started.begin() + static_cast<std::ptrdiff_t>(dice.below(started.size()));
        const auto delivery = std::move(*chosen);
        started.erase(chosen);

        const std::size_t number = std::stoul(delivery->entry.envelope.queue_id);
        const bool is_report = delivery->standing.returning;
        DeliveryResult result;
        Texts taken;
        for (const std::uint32_t at : delivery->recipients) {
            const bool is_deferred = !is_draining_ && !is_report && dice.one_in(12);
            result.recipients.push_back(
                {is_deferred ? Fate::deferred : Fate::delivered, {"4.0.0", "said the relay", true}});
            if (is_deferred) promises_.all[number].order_class.clear();
            if (!is_deferred) taken.push_back(delivery->entry.envelope.message.recipients[at]);
        }
        if (!sidecar->dispatcher.is_wanted(*delivery)) {
            result.end = TransactionResult::End::untried;
            result.recipients.assign(result.recipients.size(), {});
        } else if (is_report) {
            BOOST_TEST_REQUIRE(delivery->report_to == promises_.all[number].login, "a report goes to a forged sender");
        } else if (!taken.empty()) {
            BOOST_TEST_MESSAGE("delivered " << number << " to " << spaced(taken) << ", begun at "
                                            << rfc3339(delivery->started));
            note_mail_held_for_values();
            promises_.delivered(number, taken, delivery->started, site_of_.at(delivery->secret));
            promises_.all[number].left = delivery->started;
            unstored_.emplace_back(number, taken);
        }
        sidecar->dispatcher.finish(delivery, result, now);
    }

    void time_passes() { pass(static_cast<int>(1 + dice.below(3000)) * 1ms); }

    void pass(Duration time) {
        if (mail_expires()) {
            // A real sidecar takes a step each second, and so notices a freeze or the end of hours before mail ages
            // much.
            step_on("", 0, 0);
            time = std::min<Duration>(time, std::chrono::floor<std::chrono::minutes>(now) + 1min - now);
        }
        BOOST_TEST_MESSAGE(format_duration(time) << " pass");
        promises_.time_passes(now, time);
        now += time;
        if (!promises_.paused) sidecar->queue().schedule().advance_clock(time);
        // Backlog flags lapse if the sidecar cannot renew them, and new mail may then overtake.
        unreachable_for_ = milter.down || !sidecar->engine.limiter().is_up() ? unreachable_for_ + time : Duration();
        if (unreachable_for_ > backlog_flag_grace / 2) forget_order();
        counters.probe();
        sidecar->engine.each_second();
        sidecar->engine.changes().renew_backlog_flags();
    }

    // The sidecar and the milter go on working meanwhile.
    void pass_all(Duration time) {
        for (const TimePoint end = now + time; now < end; work_off()) pass(std::min<Duration>(end - now, 10s));
    }

    void forget_order() {
        for (Promises::Mail& mail : promises_.all) mail.order_class.clear();
    }

    // Nothing is delivered for up to a minute.
    void relay_is_down() {
        if (mail_expires() || site.has(&DrawnLimit::has_release_hours) || site.has_office_hours || dice.one_in(3)) {
            for (std::size_t i = dice.below(20); i > 0; --i) {
                pass(3s);
                step_on("", 0, 1);
                while (!milter.waiting.empty()) milter_answers();
                calm_mail();
            }
        }
    }

    void command() {
        if (promises_.all.empty()) return;
        const std::array verbs{QueueAction::hold, QueueAction::release, QueueAction::release, QueueAction::remove};
        Promises::Mail& mail = promises_.all[dice.below(promises_.all.size())];
        if (mail.login != calm_login) act(verbs.at(dice.below(verbs.size())), mail);
    }

    void act(QueueAction verb, Promises::Mail& mail) {
        // To release mail that has expired would send it again to those who have been reported.
        if (mail.owed.empty() || mail.is_deleted || mail.has_expired) return;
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

    // The message comes back under its old ID, perhaps while a delivery from before the deletion is under way.
    void delete_and_undo() {
        if (promises_.all.empty()) return;
        Promises::Mail& mail = promises_.all[dice.below(promises_.all.size())];
        if (mail.login == calm_login || mail.owed.empty() || mail.is_deleted || mail.has_expired) return;
        BOOST_TEST_MESSAGE("delete and restore " << &mail - promises_.all.data());
        sidecar->take_new_mail();
        DeletedStore kept(state);
        QueueCommandHandler(sidecar->queue(), {}, &kept)
            .work_on({.verb = QueueAction::remove, .selection = {.ids = {mail.id}}}, now);
        const Entry entry = kept.get(mail.id).value_or(DeletedMessage()).entry;
        RestoreMail restored{mail.id, entry.envelope};
        restored.envelope.held = holds_after_restore(entry, entry.recipients());
        sidecar->queue().schedule().reopen(mail.id);
        spool.restore(restored);
        kept.remove(mail.id, entry.recipients());
        mail.order_class.clear();
        mail.is_held = true;
        mail.is_released = false;
    }

    // A page ends after some real time.
    void remove_all(const Selection& selection) {
        QueueCommand command{.verb = QueueAction::remove, .selection = selection};
        do {
            command.after = sidecar->commands.work_on(command, now).next;
        } while (!command.after.empty());
    }

    void freeze_or_thaw() {
        const std::string login = any_login();
        const bool freezes = !promises_.frozen.contains(login) && dice.one_in(2);
        BOOST_TEST_MESSAGE((freezes ? "freeze " : "thaw ") << login);
        set_login_frozen(login, freezes);
    }

    void approve_login() {
        const std::string login = any_login();
        BOOST_TEST_MESSAGE("approve " << login);
        approve("user:" + login);
        set_login_frozen(login, false);
        for (Promises::Mail& mail : promises_.all) {
            if (mail.login != login) continue;
            mail.is_approved = true;
            mail.keeps_hours = site.has_office_hours && login == login_with_plan;
            mail.awaits_sender_room = false;
            mail.order_class.clear();
        }
    }

    void pause() {
        promises_.paused = !promises_.paused && dice.one_in(3);
        BOOST_TEST_MESSAGE((promises_.paused ? "pause" : "resume"));
        sidecar->commands.set_paused(promises_.paused);
    }

    void reload() {
        DrawnLimit& limit = site.limits[dice.below(site.limits.size())];
        if (limit.distinct_senders == 0) limit.amount = 1 + dice.below(4);
        now += 1us;
        load_config();
    }

    void source_changes() {
        if (!site.has(&DrawnLimit::has_source)) return;
        site.source = site.source == SourceState::good ? SourceState::bad_row : SourceState::good;
        now += 1us;
        load_config();
    }

    // A recipient bounces or is delivered to, or its domain throttles.
    void receiver_answers() {
        const std::string domain = fmt::format("d{}.example", dice.below(3));
        const ReceiverAnswer answer{
            .domain = domain, .throttled = static_cast<Throttled>(dice.below(4)), .queued = now};
        Message message = mail("s0@example.org", {"r2@" + domain});
        message.user = any_login();
        back_offs_.follow(rules, answer, limiter.store());
        back_offs_.follow(rules, answer, message, limiter.store());
        save_directives(state.directives(), rules.directives->all());
        if (!site.has(&DrawnLimit::counts_failures)) return;
        record_outcome(rules, message, static_cast<OutcomeKind>(1 + dice.below(5)), now, limiter.store());
    }

    void redis_fails() {
        if (site.on_failure.empty()) return;
        // A node that is alone has no backlog flags, and an emptied Redis has lost them.
        keeps_order_ = false;
        forget_order();
        if (promises_.is_store_down || counters.delay > 0s) return mend_redis();
        const std::string_view fault = dice.one_of({"down", "full", "empty", "slow"});
        BOOST_TEST_MESSAGE("Redis is " << fault);
        if (fault == "down") FaultyStore::take_down();
        if (fault == "full") FaultyStore::fill();
        promises_.is_store_down = fault == "down" || fault == "full";
        // Mail that needs no write is answered by a full Redis, truly, until a probe finds it full.
        if (fault == "full") counters.probe();
        if (fault == "empty") {
            FaultyStore::empty();
            promises_.start_counting_again(now += 1s);
        }
        if (fault == "slow" && std::ranges::none_of(site.limits, &DrawnLimit::is_calendar) && !mail_expires()) {
            counters.delay = 20ms;
            promises_.slack = 2s;
        }
    }

    void mend_redis() {
        BOOST_TEST_MESSAGE("Redis is mended");
        FaultyStore::mend();
        counters.delay = {};
        promises_.is_store_down = false;
    }

    void crash() {
        const bool loses_schedule = dice.one_in(3);
        BOOST_TEST_MESSAGE("crash" << (loses_schedule ? ", and the schedule is lost" : ""));
        for (const auto& [number, taken] : std::exchange(unstored_, {}))
            promises_.all[number].may_repeat.insert(taken.begin(), taken.end());
        if (dice.one_in(2)) milter.answer_all();
        milter.waiting.clear();
        lapse_leases();
        sidecar.reset();
        replace_file(state.attempts(), "");  // which only an orderly stop removes
        if (loses_schedule) {
            LocalSchedule::discard(state.schedule());
            script.reset();
        }
        restart_sidecar();
        watch_expiry();
    }

    // The milter stops, starts, or hangs. What it reads after a hang, it reads before or after the sidecar is back.
    void milter_fails() {
        for (const DirectPeer::Request& request : std::exchange(unread_, {})) milter.carry_out(request);
        unread_ = milter.time_out();
        if (dice.one_in(2))
            for (const DirectPeer::Request& request : std::exchange(unread_, {})) milter.carry_out(request);
        milter.down = !milter.down && dice.one_in(4);
        BOOST_TEST_MESSAGE((milter.down ? "the milter is down" : "the milter has hung"));
    }

    // Does all that can be done without time passing.
    void work_off() {
        for (const char* route : {"", "other"}) {
            if (!site.diverts && route[0] != '\0') continue;
            for (int quiet = 0; quiet < 2; ++quiet) {
                step_on(route, site.connections, dice.below(3));
                if (!milter.waiting.empty() || !sidecar->relay.started.empty()) quiet = 0;
                while (!milter.waiting.empty()) milter_answers();
                while (!sidecar->relay.started.empty()) relay_answers();
                if (sidecar->relay.needs_connection && !is_draining_) break;
            }
        }
    }

    // An operator deletes all mail and resets all keys. No limit may hold the next message.
    void start_afresh() {
        if (milter.down || !unread_.empty() || !site.on_failure.empty() || !promises_.frozen.empty()) return;
        BOOST_TEST_MESSAGE("start afresh");
        pass_all(5s);  // by when the sidecar tries a milter again that has hung
        remove_all({});
        for (Promises::Mail& mail : promises_.all) {
            mail.is_deleted = mail.is_deleted || !mail.owed.empty();
            mail.order_class.clear();
        }
        work_off();
        // A flag that the sidecar cannot match to its mail, as after a lost schedule, lapses by itself.
        pass_all(backlog_flag_grace + 13s);
        for (std::uint64_t shard = 0; shard < MemoryStore::shard_count; ++shard)
            limiter.store().reset(limiter.store().scan(shard).counters);
        for (DrawnLimit& limit : site.limits) limit.is_established = false;
        promises_.start_counting_again(now += 1s);
        for (const char* login : {delayed_login, login_with_plan, login_with_override}) {
            if (promises_.frozen.contains(login)) continue;  // a rule has done that meanwhile
            Message message = mail("s0@example.org", {"r1@d0.example"});
            message.user = login;
            for (const HeldRecipients& held :
                 judge(rules, message, limiter.store(), now, {.charge = false}).verdict.held)
                for (const Hold& hold : held.holds)
                    BOOST_TEST_REQUIRE(std::ranges::count(site.limits, hold.rule, &DrawnLimit::per) == 0,
                                       "fair: " << hold.rule << " holds mail behind a backlog that is gone");
        }
    }

    // Returns the time until the queue has something to do.
    Duration time_to_next_work() {
        std::optional<TimePoint> next = sidecar->queue().schedule().next_due();
        for (const char* route : {"", "other"})
            if (const auto opening = sidecar->queue().schedule().wait_queue().next_opening(route))
                keep_earliest(next, *opening);
        for (const auto& [rule, of_rule] : rules.release_hours.by_rule)
            if (const auto change = of_rule.hours.next_change(now, of_rule.zone)) keep_earliest(next, *change);
        const Duration until_next = std::max<Duration>(next.value_or(now + 1s) - now, 1ms);
        return mail_expires() ? std::min<Duration>(until_next, 1s) : until_next;
    }

    // From here on no mail and no command comes, and nothing fails.
    void make_forecast() {
        pass_all(5s);
        // Two relays get their turns in one step of a real sidecar, but here one after the other.
        if (!promises_.frozen.empty() || !limiter.store().doubt().empty() || site.diverts) return;
        const Forecast made = forecast();
        BOOST_TEST_REQUIRE(made.trouble().empty());
        promises_.forecast_at = now;
        for (Promises::Mail& mail : promises_.all) {
            if (mail.owed.empty() || mail.is_deleted) continue;
            const Outlook outlook = made.fate_of(PackedId(mail.id)).outlook;
            BOOST_TEST_MESSAGE("forecast for " << &mail - promises_.all.data() << ": "
                                               << rfc3339(outlook.expected.value_or(TimePoint())));
            mail.outlook = outlook;
        }
    }

    void drain() {
        BOOST_TEST_MESSAGE("drain");
        is_draining_ = true;
        milter.down = false;
        if (!site.on_failure.empty()) mend_redis();
        if (site.source != SourceState::good) source_changes();
        if (promises_.paused) pause();
        for (Promises::Mail& mail : promises_.all)
            if (mail.is_held) act(QueueAction::release, mail);
        for (const std::string& login : std::set(promises_.frozen)) set_login_frozen(login, false);
        make_forecast();
        // What is left at the end has failed twice: the message has expired, and then its report.
        const auto is_waiting = [](const auto& state_and_mail) { return state_and_mail.first != MailState::failed; };
        // Under the slowest limit, each of up to five recipients takes eight rounds, or one if it waits for a day's
        // end.
        std::size_t rounds = 200 + promises_.all.size() * 40;
        do {
            for (const std::string& login : std::set(promises_.frozen)) set_login_frozen(login, false);
            pass(time_to_next_work());
            work_off();
        } while (std::ranges::any_of(sidecar->queue().schedule().totals(), is_waiting) && --rounds > 0);
        promises_.require_nothing_owed();
        remove_all({.state = MailState::failed});
        BOOST_TEST(std::filesystem::is_empty(state.spool() / "queue"));
    }

    Promises promises_;
    std::map<std::string, DrawnSite> site_of_;  // by a delivery's secret
    BackOffControl back_offs_;
    TimePoint last_calm_mail_;
    Duration unreachable_for_{};  // the milter, for the sidecar
    bool keeps_order_ = true;
    bool is_draining_ = false;
    std::vector<std::pair<std::size_t, Texts>> unstored_;  // delivered since the last step
    std::deque<DirectPeer::Request> unread_;
};

}  // namespace mailweir::test

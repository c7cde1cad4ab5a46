// Promises is a model of what docs/internals/architecture.md promises. It is told what is submitted, ordered and
// delivered, and fails the test as soon as a promise is broken. It shares no code with the limiter or the scheduler.
#pragma once

#include <map>
#include <set>

#include "tests/unit/simulation/drawn_site.hpp"

namespace mailweir::test {

// How many releases had a forecast, and how many of those came at another time.
struct ForecastTally {
    std::size_t releases = 0;
    std::size_t misses = 0;
};

class Promises {
public:
    struct Mail {
        std::string id;
        std::string login;
        std::string sender;
        std::string subject;         // which gives it a priority, if it has one
        std::set<std::string> owed;  // the recipients that have yet to get it
        std::set<std::string> may_repeat;
        std::set<std::string> counted_for;  // keys
        std::string order_class;            // it may not overtake older mail of this class; "" if it is in none
        std::set<std::string> passed_by;  // while it waits only for a new sender's room: senders whose mail has passed
        bool awaits_sender_room = false;
        bool is_held_for_value = false;  // by a `distinct` limit
        bool came_frozen = false;
        bool was_frozen = false;
        bool keeps_hours = false;
        bool is_held = false;
        bool is_released = false;
        bool was_released = false;
        bool is_approved = false;
        bool is_deleted = false;
        bool has_expired = false;
        TimePoint arrived;
        Duration lived{};  // for how long it has been free to leave
        std::optional<Outlook> outlook;
        TimePoint left;  // when its last release began
    };

    // Notes that mailweir has accepted the message for these recipients. Limits that refuse count it now, unless a
    // freeze has put them off.
    void accepted(std::size_t number, const Texts& recipients, TimePoint at, const DrawnSite& site) {
        Mail& mail = all.at(number);
        mail.arrived = at;
        mail.owed = {recipients.begin(), recipients.end()};
        mail.was_frozen = mail.came_frozen = frozen.contains(mail.login);
        for (const DrawnLimit& limit : site.limits)
            for (const std::string& to : recipients)
                if (!limit.paces() && !mail.came_frozen) count(mail, to, at, limit, site);
    }

    // Notes that a rule has rejected or discarded the message for a recipient.
    void turned_away(std::size_t number, const std::string& to, const std::string& rule, const DrawnSite& site) {
        const Mail& mail = all.at(number);
        if (rule == "trap" || rule == "cap") return;
        BOOST_TEST_REQUIRE(!is_store_down, "cautious: " << rule << " has turned " << number << " away in an outage");
        BOOST_TEST_REQUIRE((rule != "strangers" || !surely_known.contains({mail.login, to})),
                           "cautious: " << to << " is known to " << mail.login);
        BOOST_TEST_REQUIRE((rule == "strangers" || rule == site.limits.back().per), rule << " may turn no mail away");
    }

    void frozen_by_rule(const std::string& login, const DrawnSite& site) {
        const bool lacks_limit =
            site.has(&DrawnLimit::has_source) &&
            (site.source == SourceState::no_copy || (site.source == SourceState::bad_row && login == login_with_plan));
        BOOST_TEST_REQUIRE(!(is_store_down || lacks_limit), "cautious: " << login << " is frozen on a doubtful fact");
        BOOST_TEST_REQUIRE(login != calm_login, "cautious: a login that keeps to its limits is frozen");
    }

    // Notes that the message has passed at once, though older mail of its login may wait for a new sender's room.
    void passed_waiting_mail(std::size_t number, TimePoint at, const DrawnSite& site) {
        const auto oldest = std::ranges::find_if(all, [&](const Mail& mail) {
            return mail.login == all[number].login && !mail.owed.empty() && !mail.is_deleted;
        });
        if (oldest == all.end() || !oldest->awaits_sender_room || oldest->order_class.empty()) return;
        if (2 * (at - oldest->arrived) < site.limits.front().period) return;
        if (all[number].sender == oldest->sender) return;  // so it has got its room, and is on its way
        oldest->passed_by.insert(all[number].sender);
        BOOST_TEST_REQUIRE(oldest->passed_by.size() < site.limits.front().earned(site.limits.front().distinct_senders),
                           "fair: all counted senders go on, so " << oldest - all.begin() << " never gets room");
    }

    // Notes that the relay has taken the message for these recipients, in a delivery that began under this config.
    void delivered(std::size_t number, const Texts& recipients, TimePoint began, const DrawnSite& site) {
        Mail& mail = all.at(number);
        BOOST_TEST_REQUIRE(!(mail.is_held || mail.is_deleted), "contained: " << number << " is held or deleted");
        BOOST_TEST_REQUIRE((mail.id.empty() || !paused), "contained: " << number << " has left during a pause");
        BOOST_TEST_REQUIRE((mail.is_released || !frozen.contains(mail.login)), "contained: " << number << " is frozen");
        BOOST_TEST_REQUIRE(
            (!mail.keeps_hours || mail.was_released || is_within_hours(began) || is_within_hours(began - slack)),
            "contained: " << number << " has left outside its hours");
        for (const std::string& to : recipients) {
            BOOST_TEST_REQUIRE(mail.owed.erase(to) + mail.may_repeat.erase(to) > 0U,
                               "once: " << number << " to " << to);
            BOOST_TEST_REQUIRE((!site.has_trap || to != trap_address),
                               "contained: " << number << " has passed a discard");
        }
        // Mail to a correspondent is free of the limit that older mail to the same address may still wait for.
        const bool is_free =
            site.has(&DrawnLimit::is_for_strangers) && maybe_known.contains({mail.login, recipients[0]});
        for (std::size_t older = 0; older < number && !mail.order_class.empty() && !is_free; ++older) {
            // Frozen mail has stepped aside, and after the thaw new mail may pass before the sidecar has it back in
            // line.
            if (all[older].was_frozen && mail.id.empty()) continue;
            // Once a value is counted, new mail with it needs no room, and does not wait for that limit's backlog.
            if (all[older].is_held_for_value && !mail.is_held_for_value) continue;
            BOOST_TEST_REQUIRE((all[older].order_class != mail.order_class || all[older].owed.empty()),
                               "fair: " << number << " has overtaken " << older);
        }
        for (const DrawnLimit& limit : site.limits)
            for (const std::string& to : recipients)
                if (!mail.was_released && (limit.paces() || mail.came_frozen)) count(mail, to, began, limit, site);
        for (const std::string& to : recipients) maybe_known.emplace(mail.login, to);
    }

    // Call this when the queue is empty. Each release should be within a tenth of its forecast wait, or within a slot:
    // the time in which the slowest limit has room once. That must hold where one limit lets out one message at a time.
    // Elsewhere the race of a relay's connections can swap two messages and so shift others, so misses are counted.
    void check_forecast(const DrawnSite& site, ForecastTally& tally) const {
        if (!forecast_at) return;
        const Duration slot = std::ranges::any_of(site.limits, &DrawnLimit::is_calendar)
                                  ? 24h
                                  : std::ranges::max(site.limits, {}, &DrawnLimit::period).period + 1s;
        for (const Mail& mail : all) {
            if (!mail.outlook || mail.has_expired) continue;
            const std::optional<TimePoint> foreseen =
                mail.outlook->expected ? mail.outlook->expected : mail.outlook->expires;
            BOOST_TEST_REQUIRE(foreseen.has_value(), "forecast: " << &mail - all.data() << " has none");
            const TimePoint time = foreseen.value_or(mail.left);
            ++tally.releases;
            if (std::chrono::abs(mail.left - time) <= std::max<Duration>((time - *forecast_at) / 10, slot)) continue;
            ++tally.misses;
            BOOST_TEST_REQUIRE(!site.has_one_line_at_a_time(), "forecast: " << &mail - all.data() << " has left at "
                                                                            << rfc3339(mail.left) << ", and not at "
                                                                            << rfc3339(time));
        }
    }

    void time_passes(TimePoint from, Duration time) {
        for (Mail& mail : all) {
            const bool is_stopped =
                !mail.is_released && (frozen.contains(mail.login) || (mail.keeps_hours && !is_within_hours(from)));
            if (!paused && !mail.is_held && !is_stopped) mail.lived += time;
        }
    }

    void expired(std::size_t number, const Texts& recipients, const DrawnSite& site) {
        Mail& mail = all.at(number);
        BOOST_TEST_REQUIRE((mail.lived >= site.lifetime_of(mail.subject)),
                           "nothing lost: " << number << " has expired after only " << format_duration(mail.lived));
        for (const std::string& to : recipients) mail.owed.erase(to);
        mail.has_expired = true;
    }

    // The counters have been lost or reset, so every key has a fresh allowance from this time on.
    void start_counting_again(TimePoint at) {
        sent_.clear();
        counted_from_ = at;
        stale_refunds_ = static_cast<std::size_t>(
            std::ranges::count_if(all, [](const Mail& mail) { return !mail.owed.empty() && !mail.is_deleted; }));
    }

    void require_nothing_owed() const {
        for (std::size_t number = 0; number < all.size(); ++number)
            BOOST_TEST_REQUIRE((all[number].owed.empty() || all[number].is_deleted), "lost or stuck: " << number);
    }

    std::vector<Mail> all;
    std::set<std::string> frozen;
    std::optional<TimePoint> forecast_at;  // while a forecast must come true
    bool paused = false;
    bool is_store_down = false;
    // Logins and their correspondents. The limiter learns of a release a little later, and forgets an address that
    // bounces.
    std::set<std::pair<std::string, std::string>> surely_known;
    std::set<std::pair<std::string, std::string>> maybe_known;
    Duration slack{};  // by how much a slow store may part a delivery from its charge

private:
    struct Sent {
        TimePoint at;
        std::size_t limit;
        std::string sender;
    };

    void count(Mail& mail, const std::string& to, TimePoint at, const DrawnLimit& limit, const DrawnSite& site) {
        if (limit.is_for_strangers && maybe_known.contains({mail.login, to})) return;
        if ((limit.exempts_internal && to.ends_with(own_domain)) || (limit.per == "user" && mail.is_approved)) return;
        std::string key = limit.per;
        if (limit.per == "user") key += ' ' + mail.login;
        if (limit.per == "recipient_domain") key += ' ' + to.substr(to.find('@'));
        if (!mail.counted_for.insert(key).second && !limit.counts_recipients) return;
        const bool is_surely_within_hours = is_within_hours(at - slack) && is_within_hours(at + slack);
        if (at < counted_from_ || (limit.applies_in_hours && !is_surely_within_hours)) return;
        std::vector<Sent>& sent = sent_[key];
        sent.push_back({at, limit.amount_for(mail.login, site.source), mail.sender});

        // Deliveries end in any order, so every stretch that has this one in it is checked.
        for (const Sent& last : sent) {
            if (last.at < at) continue;
            const TimePoint first = limit.is_calendar() ? std::chrono::floor<std::chrono::days>(last.at)
                                                        : last.at - limit.period + slack + 1us;
            std::size_t within = 0;
            std::set<std::string> senders;
            for (const Sent& other : sent) {
                if (other.at < first || other.at > last.at) continue;
                ++within;
                senders.insert(other.sender);
            }
            BOOST_TEST_REQUIRE(within - std::min(within, limit.is_calendar() ? stale_refunds_ : 0) <= last.limit,
                               "exact: too much for " << key);
            BOOST_TEST_REQUIRE((limit.distinct_senders == 0 || senders.size() <= limit.earned(limit.distinct_senders)),
                               "exact: too many senders for " << key);
        }
    }

    std::map<std::string, std::vector<Sent>> sent_;
    TimePoint counted_from_;
    // Each message that waited then may have had room reserved. All charges of a calendar day have one date, so its
    // refund is taken from the charges that have come since.
    std::size_t stale_refunds_ = 0;
};

}  // namespace mailweir::test

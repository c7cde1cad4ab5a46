// A DrawnSite is the configuration of one simulated incident, which a seed draws from all features of a rule. It is
// written as a config file for mailweir, and is also plain data from which Promises knows what to expect.
#pragma once

#include <random>

#include "tests/unit/support/basics.hpp"

namespace mailweir::test {

class Dice {
public:
    explicit Dice(std::uint64_t seed) : random(seed) {}

    std::size_t below(std::size_t bound) { return random() % bound; }
    bool one_in(std::size_t chances) { return below(chances) == 0; }
    const char* one_of(std::initializer_list<const char*> words) { return std::data(words)[below(words.size())]; }

    std::mt19937_64 random;
};

// The logins that some rules single out.
constexpr const char* delayed_login = "u0@example.org";
constexpr const char* login_with_plan = "u1@example.org";      // it also keeps office hours
constexpr const char* login_with_override = "u2@example.org";  // it may also write only to correspondents
constexpr const char* calm_login = "calm@example.org";         // it keeps to every limit
constexpr const char* trap_address = "trap@d0.example";
constexpr const char* own_domain = "d2.example";

constexpr Bytes size_of_mail = 1000;
constexpr std::size_t cap_on_recipients = 3;

// An incident starts shortly before midnight, so that it meets the end of a calendar day, and these hours close twice.
constexpr Duration start_of_incident = 23h + 58min + 45s;
constexpr const char* drawn_hours = "['00:00-00:01', '00:03-23:59']; timezone = 'UTC'";
inline bool is_within_hours(TimePoint time) {
    const Duration of_day = time - std::chrono::floor<std::chrono::days>(time);
    return of_day < 1min || (of_day >= 3min && of_day < 23h + 59min);
}

enum class SourceState : std::uint8_t { no_copy, good, bad_row };

struct DrawnLimit {
    std::string per;  // "user", "user_domain", "recipient_domain" or "global"; also the rule's name
    std::string action = "quarantine";
    bool counts_recipients = false;
    bool is_in_bytes = false;
    std::size_t amount = 1;
    std::chrono::seconds period{};  // 0 for a calendar day
    bool is_for_strangers = false;
    std::size_t distinct_senders = 0;
    bool has_release_hours = false;
    bool applies_in_hours = false;
    bool has_override = false;
    bool has_source = false;
    bool has_only_source = false;  // so that a bad row strands mail
    bool counts_failures = false;
    bool has_reserve = false;
    bool exempts_internal = false;
    bool earns = false;           // up to twice its limits
    bool is_established = false;  // its first weeks are over, and no key has earned anything
    std::string more_keys;        // which only lower the limit, or do not concern it

    [[nodiscard]] bool paces() const { return action == "quarantine"; }
    [[nodiscard]] bool is_calendar() const { return period == 0s; }

    [[nodiscard]] std::size_t amount_for(const std::string& login, SourceState source) const {
        if (has_override && login == login_with_override) return amount + 2;
        if (has_source && login == login_with_plan && source == SourceState::good) return amount + 1;
        return has_only_source ? SIZE_MAX : earned(amount);
    }
    [[nodiscard]] std::size_t earned(std::size_t floor) const { return earns && !is_established ? 2 * floor : floor; }

    [[nodiscard]] const char* metric() const {
        if (is_in_bytes) return counts_recipients ? "total_size" : "size";
        return counts_recipients ? "recipients" : "count";
    }
    [[nodiscard]] std::size_t in_metric(std::size_t number) const { return number * (is_in_bytes ? size_of_mail : 1); }

    [[nodiscard]] std::string toml() const {
        std::string keys = fmt::format("action = '{}'; per = '{}'; period = '{}'{}", action, per,
                                       is_calendar() ? "calendar day" : fmt::format("{}s", period.count()), more_keys);
        if (!has_only_source) keys += fmt::format("; {} = {}", metric(), in_metric(amount));
        if (is_for_strangers) keys += "; exempt = { known = true }";
        if (exempts_internal) keys += "; exempt = { internal = true }";
        if (earns) keys += "; earn = { up_to = 2 }";
        if (distinct_senders > 0) keys += fmt::format("; distinct = {{ sender = {} }}", distinct_senders);
        if (has_release_hours) keys += std::string("; release_hours = ") + drawn_hours;
        if (applies_in_hours) keys += "; when = { hours = ['00:00-00:01', '00:03-23:59'] }; timezone = 'UTC'";
        if (is_calendar() && !has_release_hours && !applies_in_hours) keys += "; timezone = 'UTC'";
        if (has_override)
            keys += fmt::format("; override = {{ '{}' = {{ {} = {} }} }}", login_with_override, metric(),
                                in_metric(amount + 2));
        if (has_reserve) keys += "; reserve = '40%'";
        if (has_source) keys += "; override_from = 'plans'";
        return rule(per, keys);
    }
};

struct DrawnSite {
    explicit DrawnSite(Dice& dice) {
        // A third of the sites have only plain limits, under which the most is promised of order.
        const bool is_plain = dice.one_in(3);
        const auto feature = [&](std::size_t chances) { return !is_plain && dice.one_in(chances); };
        for (const char* per : {"user", "recipient_domain", "global"})
            if (!dice.one_in(4) || (limits.empty() && per[0] == 'g')) limits.push_back(draw_limit(per, dice, feature));
        if (feature(3)) {
            limits.push_back({.per = "user_domain",
                              .action = dice.one_of({"reject", "tempfail", "discard"}),
                              .counts_recipients = dice.one_in(2),
                              .amount = 4 + dice.below(6),
                              .period = 5s});
            if (limits.back().action != "discard") limits.back().more_keys = "; reply = 'Only {limit} are allowed'";
        }
        // The most is promised of a limit on senders if nothing else can hold its mail.
        if (limits.front().distinct_senders > 0 && dice.one_in(2)) {
            limits.resize(1);
            limits.front().is_for_strangers = false;
        }
        connections = 1 + dice.below(4);
        connections_per_key = 1 + dice.below(connections);
        has_fixed_hold = dice.one_in(4);
        diverts = has_fixed_hold && feature(2);
        has_office_hours = feature(4);
        has_trap = feature(3);
        refuses_strangers = feature(6);
        has_cap = feature(8);
        has_dry_run = feature(4);
        has_fixed_excess = feature(8);
        has_priorities = feature(3);
        lifetime = feature(3) ? Duration(90s) : std::chrono::days(365);
        if (feature(3)) on_failure = dice.one_of({"local", "tempfail"});
        // A Redis that fails gives keys the cap, and a backlog under a calendar lasts long enough to earn it.
        const bool keeps_floor = on_failure.empty() && std::ranges::none_of(limits, &DrawnLimit::is_calendar);
        for (DrawnLimit& limit : limits) limit.is_established = limit.earns && dice.one_in(2) && keeps_floor;
        has_webmail = feature(3);
    }

    static DrawnLimit draw_limit(const std::string& per, Dice& dice, const auto& feature) {
        DrawnLimit limit{.per = per,
                         .counts_recipients = dice.one_in(2),
                         .is_in_bytes = feature(6),
                         .amount = 1 + dice.below(4),
                         .period = static_cast<int>(3 + dice.below(10)) * 1s};
        if (feature(10)) limit.period = 0s;
        if (!limit.is_calendar() && feature(5)) limit.more_keys += "; precision = '1s'";
        limit.has_release_hours = feature(6);
        limit.applies_in_hours = !limit.has_release_hours && feature(10);
        if (!limit.is_in_bytes && feature(6))
            limit.more_keys += dice.one_of({"; ramp = { over = '40s', from = '25%' }", "; ramp = { steps = [1, 2] }"});
        if (!limit.is_in_bytes && feature(4)) limit.more_keys += "; back_off = true";
        limit.has_reserve = feature(4);
        if (limit.has_reserve) limit.amount += 2;
        limit.earns = feature(4);
        if (per != "user") return limit;

        limit.is_for_strangers = feature(3);
        limit.distinct_senders = feature(3) ? 1 + dice.below(2) : 0;
        if (limit.distinct_senders > 0) limit.amount += 10;  // or it would seldom be the senders that bind
        limit.has_override = feature(5);
        limit.has_source = feature(4);
        limit.has_only_source = limit.has_source && dice.one_in(2);
        limit.earns = limit.earns && !limit.has_only_source;
        limit.exempts_internal = !limit.is_for_strangers && limit.distinct_senders == 0 && feature(5);
        limit.counts_failures = feature(5);
        if (limit.counts_failures)
            limit.more_keys +=
                "; failures = 2; failure_share = '60%'; min_deliveries = 3; deferrals = 2; complaints = 2; "
                "complaint_share = '60.5%'";
        if (feature(5)) limit.more_keys += "; warn_at = '50%'; notify = ['user']";
        if (!limit.is_calendar() && feature(2)) {
            const std::size_t threshold = 2 + dice.below(3);
            const char* key =
                dice.one_of({"freeze_after = {}", "freeze_backlog = {}", "freeze_backlog.recipients = {}"});
            limit.more_keys += "; on_freeze = ['/bin/true']; " + fmt::format(fmt::runtime(key), threshold);
        }
        return limit;
    }

    [[nodiscard]] bool has_one_line_at_a_time() const {
        const DrawnLimit& limit = limits.front();
        return limits.size() == 1 && connections_per_key == 1 && !limit.has_release_hours && !limit.has_reserve &&
               limit.distinct_senders == 0 && !has_office_hours;
    }

    [[nodiscard]] Duration lifetime_of(const std::string& subject) const {
        return subject == "code" ? lifetime * 2 / 3 : lifetime;
    }

    [[nodiscard]] bool has(bool DrawnLimit::* feature) const { return std::ranges::any_of(limits, feature); }

    [[nodiscard]] std::string toml() const {
        const std::string pool =
            fmt::format("connections = {}, connections_per_key = {}", connections, connections_per_key);
        std::string text = fmt::format(
            "relay = [{{ name = 'mta', {0} }}, {{ name = 'other', address = '127.0.0.1:25', {0} }}]\n"
            "queue = {{ lifetime = '{1}' }}\n"
            "addresses = {{ own_domains = '{2}' }}\n"
            "feedback = {{ log = '/var/log/mail.log', reports = true }}\n",
            pool, format_duration(lifetime), own_domain);
        if (has(&DrawnLimit::has_source)) text += "source = [{ name = 'plans', file = 'plans.csv' }]\n";
        if (has_webmail) text += "identity = [{ when = { client = '127.0.0.1' }, login_from = 'header:X-User' }]\n";
        if (has_priorities)
            text += fmt::format(
                "priority = [{{ name = 'codes', level = 'high', lifetime = '{}', when = {{ header = {{ Subject = "
                "'code' }} }} }},\n"
                "            {{ name = 'bulk', level = 'low', when = {{ header = {{ Subject = 'offer' }} }} }}]\n",
                format_duration(lifetime_of("code")));
        for (const DrawnLimit& limit : limits) text += limit.toml();
        const auto always = [&](bool is_drawn, const char* name, const std::string& keys) {
            if (is_drawn) text += rule(name, "always = true; " + keys);
        };
        always(has_fixed_hold, "wait",
               fmt::format("action = 'quarantine'; hold = '4s'; when = {{ user = ['{}'] }}{}", delayed_login,
                           diverts ? "; relay = 'other'" : ""));
        always(has_office_hours, "office",
               fmt::format("action = 'quarantine'; when = {{ user = ['{}'] }}; release_hours = {}", login_with_plan,
                           drawn_hours));
        always(has_trap, "trap", fmt::format("action = 'discard'; when = {{ recipient = ['{}'] }}", trap_address));
        always(refuses_strangers, "strangers",
               fmt::format("action = 'reject'; when = {{ known = false, user = ['{}'] }}", login_with_override));
        if (has_cap) text += rule("cap", fmt::format("period = 'message'; recipients = {}", cap_on_recipients));
        if (has_dry_run)
            text += rule("trial", "per = 'user'; period = '9s'; count = 1; action = 'reject'; dry_run = true");
        if (has_fixed_excess)
            text += rule("excess", "per = 'user'; period = '9s'; count = 3; action = 'quarantine'; hold = '2s'");
        return text;
    }

    std::vector<DrawnLimit> limits;
    std::size_t connections = 1;
    std::size_t connections_per_key = 1;
    bool has_fixed_hold = false;
    bool diverts = false;
    bool has_office_hours = false;
    bool has_trap = false;
    bool refuses_strangers = false;
    bool has_cap = false;
    bool has_dry_run = false;
    bool has_fixed_excess = false;
    bool has_priorities = false;
    bool has_webmail = false;  // some of each login's mail comes without a login, and an identity names it
    Duration lifetime{};
    std::string on_failure;  // empty if the counters are in memory
    SourceState source = SourceState::good;
};

}  // namespace mailweir::test

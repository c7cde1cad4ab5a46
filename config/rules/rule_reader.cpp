#include "config/rules/rule_reader.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "config/keys.hpp"
#include "config/rules/condition_reader.hpp"
#include "config/rules/limit_reader.hpp"
#include "config/sections/notify_reader.hpp"

namespace mailweir {
namespace {

std::vector<std::string_view> keys_of_counting_rules() {
    std::vector<std::string_view> keys = limit_kind_names();
    keys.insert(keys.begin(), {"per", "period", "precision"});
    keys.insert(keys.end(), {"override", "override_from", "freeze_after", "freeze_backlog", "warn_at", "notify", "ramp",
                             "min_deliveries", "back_off", "reserve", "earn"});
    return keys;
}

Per read_per(const Value& value) {
    Per per;
    for (const Value& item : value.list()) {
        const KeyField field = item.with_location([&] { return KeyField::parse(item.text()); });
        if (std::ranges::count(per, field) > 0) item.fail(field.name() + " is named twice");
        per.push_back(field);
    }
    if (per.empty()) value.fail(R"(it is empty; for one allowance for all mail, write "global")");
    if (per.size() > 1 && std::ranges::count(per, KeyField()) > 0)
        value.fail("global cannot be joined with another key");
    return per;
}

unsigned read_percent(const Value& value) {
    const std::string text = value.text_or_number(R"(a share such as "80%")");
    return value.with_location([&] { return parse_percent(text); });
}

Period read_period(const Value& value, const Table& table) {
    for (const CalendarUnit unit : {CalendarUnit::day, CalendarUnit::week, CalendarUnit::month}) {
        if (!value.is_word(Period::of_calendar(unit).text())) continue;
        table.forbid({"precision"}, "a calendar's period has no slots");
        return Period::of_calendar(unit);
    }
    if (value.is_word("message")) {
        std::vector<std::string_view> of_counters{
            "precision", "ramp", "freeze_after", "freeze_backlog", "warn_at", "notify", "back_off", "reserve", "earn"};
        for (const LimitDescriptor& limit : limit_descriptors)
            if (!limit.fits_one_message) of_counters.push_back(limit.name);
        table.forbid(of_counters, R"(a rule with period = "message" keeps no counter)");
        return {};
    }
    if (const std::string text = value.text_or_number("a period"); !text.empty() && is_letter(text.front()))
        value.fail(
            in_quotes(text) +
            R"( is not a duration such as "1h", "calendar day", "calendar week", "calendar month" or "message")");
    const Duration length =
        std::chrono::floor<std::chrono::milliseconds>(value.duration(std::chrono::seconds(1), std::chrono::days(366)));
    const auto precision = table["precision"];
    return {length, precision ? precision->duration(std::chrono::milliseconds(1), length) : length / 60};
}

Ramp read_ramp_steps(const Value& list, const Table& table) {
    constexpr std::size_t max_steps = 100;
    table.forbid({"over", "from"}, "a ramp has either steps, or an over");
    Ramp ramp;
    for (const Value& item : list.list()) {
        ramp.steps.push_back(item.number(1, highest_count));
        if (!std::ranges::is_sorted(ramp.steps)) item.fail("a step cannot be lower than the one before it");
        if (ramp.steps.size() > max_steps) item.fail(fmt::format("a ramp has at most {} steps", max_steps));
    }
    if (ramp.steps.empty()) list.fail("it is empty; write, for example, [50, 100, 500]");
    return ramp;
}

Ramp read_even_ramp(const Value& value, const Table& table) {
    const auto over = value.is_table() ? table["over"] : value;
    if (!over) value.fail(R"(it needs an over, as in { over = "14d", from = "10%" }, or steps)");
    Ramp ramp{
        std::chrono::floor<std::chrono::milliseconds>(over->duration(std::chrono::seconds(1), std::chrono::days(366)))};
    if (const auto from = table["from"])
        ramp.from =
            from->with_location([&] { return parse_fine_percent(from->text_or_number(R"(a share such as "10%")")); });
    return ramp;
}

void read_ramp(const Value& value, Rule& rule) {
    const Table table = value.is_table() ? value.table(keys_of("rule.ramp")) : Table();
    const auto steps = table["steps"];
    const Ramp ramp = steps ? read_ramp_steps(*steps, table) : read_even_ramp(value, table);
    if (!rule.may_limit(Metric::count) && !rule.may_limit(Metric::recipients) && rule.override_from.empty())
        value.fail("only count and recipients grow, and the rule has neither");
    rule.ramp = ramp;
}

void read_earning(const Value& value, Rule& rule) {
    if (!value.is_table() && !value.flag()) return;
    if (!rule.has_own_limits()) value.fail("the rule's own limits are the floor, and it has none");
    const Table table = value.is_table() ? value.table(keys_of("rule.earn")) : Table();
    Earning& earning = rule.earn.emplace();
    if (const auto times = table["times"]) earning.times = times->number(1, 1000);
    if (const auto over = table["over"])
        earning.over =
            std::chrono::floor<std::chrono::seconds>(over->duration(std::chrono::days(8), std::chrono::days(366)));
    if (const auto up_to = table["up_to"]) earning.up_to = up_to->number(2, 1'000'000);
}

void read_allowance(const Value& whole, const Table& table, Rule& rule, const AddressOptions& options,
                    ListReader& lists) {
    const auto per = table["per"];
    const auto period = table["period"];
    if (!per && !(period && period->is_word("message")))
        whole.fail(fmt::format(R"({} needs a per, such as "user", or always = true)", rule.name));
    if (!period) whole.fail(fmt::format(R"({} needs a period, such as "1h")", rule.name));
    rule.per = per ? read_per(*per) : Per(1);
    rule.period = read_period(*period, table);
    if (rule.period.is_message() && rule.whom() != everybody)
        period->fail("a rule on one message cannot ask who is known");

    read_limits(whole, table, rule, options, lists);
    if (const auto ramp = table["ramp"]) read_ramp(*ramp, rule);
    if (const auto earn = table["earn"]) read_earning(*earn, rule);
}

void read_zone(const Table& table, Rule& rule) {
    const auto value = table["timezone"];
    if (!value) return;
    rule.zone = value->with_location([&] { return TimeZone(value->text()); });
    if (!rule.needs_zone())
        value->fail("it is only for a calendar's period, hours and release_hours, and the rule has none");
}

void read_hold(const Value& value, Rule& rule) {
    if (value.is_word("paced") || value.is_word("manual")) {
        rule.hold = value.is_word("paced") ? HoldKind::paced : HoldKind::manual;
        return;
    }
    const std::string text = value.text_or_number(R"("paced", "manual" or a duration)");
    if (text.empty() || is_letter(text.front()))
        value.fail(in_quotes(text) + R"( is not "paced", "manual" or a duration)");
    rule.hold = HoldKind::fixed;
    rule.hold_for = value.duration();
}

void read_back_off(const Value& value, Rule& rule) {
    if (!value.is_table() && !value.flag()) return;
    if (rule.hold != HoldKind::paced) value.fail("it is only for a paced rule");
    if (!rule.may_limit(Metric::count) && !rule.may_limit(Metric::recipients) && rule.override_from.empty())
        value.fail("only count and recipients are cut, and the rule has neither");
    const Table table = value.is_table() ? value.table(keys_of("rule.back_off")) : Table();
    BackingOff& back_off =
        rule.back_off.emplace(BackingOff{.step = std::min<Duration>(rule.period.length, std::chrono::hours(1))});
    if (const auto floor = table["floor"]) back_off.floor = read_percent(*floor);
    if (const auto step = table["step"]) back_off.step = step->duration(std::chrono::seconds(1), std::chrono::days(1));
}

void read_reserve(const Value& value, Rule& rule) {
    rule.reserve = read_percent(value);
    if (rule.hold != HoldKind::paced) value.fail("it is only for a paced rule");
    if (rule.reserve >= 100) value.fail("it must be less than 100%, or other mail could never leave");
    const auto is_limited = [&](Metric metric) { return rule.may_limit(metric); };
    if (std::ranges::none_of(all_metrics, is_limited) && rule.override_from.empty())
        value.fail("only count, recipients, size and total_size have a reserve, and the rule has none of them");
}

Amounts read_backlog(const Value& value) {
    const Table table = value.is_table() ? value.table({"count", "recipients"}) : Table();
    Amounts backlog = no_limits;
    if (const auto count = value.is_table() ? table["count"] : value) backlog.count = count->number(1, UINT32_MAX);
    if (const auto recipients = table["recipients"]) backlog.recipients = recipients->number(1, UINT32_MAX);
    if (backlog == no_limits) value.fail("it is empty; write, for example, { count = 75, recipients = 100 }");
    return backlog;
}

void read_quarantine(const Value& whole, const Table& table, Rule& rule, const std::vector<Relay>& relays) {
    const auto hold = table["hold"];
    if (hold) read_hold(*hold, rule);
    if (const auto hours = table["release_hours"]) {
        rule.release_hours = read_hours(*hours, rule.release_hours_in_words);
        if (rule.hold == HoldKind::manual)
            hours->fail(R"(with hold = "manual", mail leaves whenever an operator says so)");
        if (!hold && !rule.has_counters()) rule.hold = HoldKind::fixed;
    }
    if (!rule.has_counters() && rule.hold == HoldKind::paced)
        hold.value_or(whole).fail(
            fmt::format(R"(with {} there is no limit to pace by: set hold to a duration or "manual")",
                        rule.always ? "always = true" : R"(period = "message")"));
    if (const auto value = table["freeze_after"]) rule.freeze_after = value->number(1, UINT32_MAX);
    if (const auto value = table["freeze_backlog"]) rule.freeze_backlog = read_backlog(*value);
    if (!is_of_sending_side(rule.per))
        table.forbid({"freeze_after", "freeze_backlog"},
                     "only keys of the sending side can be frozen, not a recipient's or global");
    if (const auto back_off = table["back_off"]) read_back_off(*back_off, rule);
    if (const auto reserve = table["reserve"]) read_reserve(*reserve, rule);
    if (const auto relay = table["relay"]) {
        rule.relay = relay->text();
        if (std::ranges::count(relays, rule.relay, &Relay::name) == 0)
            relay->fail("there is no [[relay]] named " + in_quotes(rule.relay));
        rule.diverts = rule.hold != HoldKind::paced && rule.relay != relays.front().name;
    }
}

void read_notices(const Table& table, Rule& rule) {
    if (const auto value = table["warn_at"]) {
        rule.warn_at = read_percent(*value);
        const bool has_amounts =
            std::ranges::any_of(all_metrics, [&](Metric metric) { return rule.may_limit(metric); });
        if (rule.counts_failures() && !has_amounts && rule.distinct.empty() && rule.override_from.empty())
            value->fail("there is no warning for failures, and the rule has no other limit");
    }
    if (const auto value = table["on_freeze"]) {
        if (!rule.freezes())
            value->fail(
                "the rule freezes nothing: it has neither freeze_after nor freeze_backlog; for all rules, put "
                "on_freeze under [notify]");
        rule.on_freeze = read_program(*value);
    }
    if (const auto list = table["notify"]) {
        rule.tells_postmaster = false;
        for (const Value& item : list->list())
            *item.choice<bool*>({{"postmaster", &rule.tells_postmaster}, {"user", &rule.tells_user}}) = true;
    }
}

std::string read_reply(const Value& value) {
    constexpr std::size_t max_length = 400;
    std::string text = value.text();
    if (text.empty() || printable_ascii(text, max_length) != text)
        value.fail(fmt::format("it must be one line of 1 to {} ASCII characters", max_length));
    if (text.size() > 3 && (text[0] == '4' || text[0] == '5') && is_digit(text[1]) && is_digit(text[2]) &&
        text[3] == ' ')
        value.fail("leave out the SMTP code, which follows from the action");
    return text;
}

}  // namespace

std::string read_name(const Value& value) {
    std::string name = value.text();
    if (!is_word(name, ".-_") || name.size() > 64)
        value.fail(R"(it must be 1 to 64 letters, digits, ".", "-" and "_")");
    return name;
}

Rule read_rule(const Value& value, const AddressOptions& options, const std::vector<Relay>& relays, ListReader& lists) {
    const Table table = value.table(keys_of("rule"));
    const auto name = table["name"];
    if (!name) value.fail("it needs a name");
    Rule rule{.name = read_name(*name)};
    if (const auto always = table["always"]) rule.always = always->flag();
    if (const auto dry_run = table["dry_run"]) rule.dry_run = dry_run->flag();
    if (const auto when = table["when"]) rule.when = read_condition(*when, options, lists);
    if (const auto exempt = table["exempt"]) rule.exempt = read_condition(*exempt, options, lists);
    if (rule.whom() == nobody) value.fail(rule.name + " can never apply: its when and its exempt have the same known");
    if (const auto reply = table["reply"]) rule.reply = read_reply(*reply);
    if (const auto action = table["action"])
        rule.action = action->choice<Action>({{"tempfail", Action::tempfail},
                                              {"reject", Action::reject},
                                              {"quarantine", Action::quarantine},
                                              {"discard", Action::discard}});

    if (rule.always)
        table.forbid(keys_of_counting_rules(), "a rule with always = true counts nothing");
    else
        read_allowance(value, table, rule, options, lists);
    if (!rule.quarantines())
        table.forbid({"hold", "release_hours", "relay", "freeze_after", "freeze_backlog", "back_off", "reserve"},
                     R"(it is only for action = "quarantine")");
    else
        read_quarantine(value, table, rule, relays);
    if (!rule.refuses()) table.forbid({"reply"}, "mail that is held or dropped gets the MTA's own 250");
    read_zone(table, rule);
    read_notices(table, rule);
    return rule;
}

}  // namespace mailweir

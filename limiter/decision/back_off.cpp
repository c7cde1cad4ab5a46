#include "limiter/decision/back_off.hpp"

#include <fmt/format.h>

#include "common/base/log.hpp"
#include "limiter/decision/plan.hpp"

namespace mailweir {
namespace {

constexpr std::uint32_t whole_share = 1000;
// Each change writes all directives again, and a sender chooses its recipients' domains.
constexpr std::size_t max_back_offs = 1000;

// A key that has no more mail has no deliveries to grow by, so its back-off lapses.
void set_share(const Rules& rules, const Rule& rule, Directive back_off, std::string_view reply, TimePoint now) {
    back_off.in_force = back_off.per_mille < whole_share;
    back_off.until = now + std::max<Duration>(std::chrono::days(1), 2 * rule.period.length);
    Log("milter").info("back_off", {{"rule", rule.name},
                                    {"key", key_as_typed(back_off.counter.key)},
                                    {"share", fmt::format("{}%", back_off.per_mille / 10.0)},
                                    {"reply", reply}});
    rules.directives->order(std::move(back_off), now);
}

// Whether the answer says anything of the mail under this key.
bool concerns(const ReceiverAnswer& answer, const Rule& rule, const std::string& key) {
    using enum KeyField::Kind;
    const auto has_any = [&](std::initializer_list<KeyField::Kind> kinds) {
        return std::ranges::any_of(rule.per,
                                   [&](const KeyField& field) { return std::ranges::count(kinds, field.kind) > 0; });
    };
    if (has_any({provider}) && (!answer.is_named_by_dns || values_in(key)({provider}) != answer.provider)) return false;
    switch (answer.throttled) {
    case Throttled::no_mail: return true;
    case Throttled::one_sender: return has_any({sender, sender_domain, user, user_domain});
    case Throttled::one_domain: return has_any({recipient, recipient_domain});
    case Throttled::this_server: break;
    }
    return answer.is_main_route || has_any({provider, recipient, recipient_domain});
}

}  // namespace

std::vector<std::string> backed_off_keys(const Rules& rules) {
    std::set<std::string> keys;
    for (const Directive& back_off : rules.directives->all())
        if (back_off.kind == Directive::Kind::back_off && back_off.in_force) keys.insert(back_off.counter.key);
    return {keys.begin(), keys.end()};
}

bool has_backed_off_lately(const Rules& rules, const Rule& rule, const CounterId& counter, TimePoint now) {
    const auto back_off = rule.back_off ? rules.directives->back_off_of(counter) : std::nullopt;
    return back_off && (back_off->in_force || back_off->changed + rule.period.length > now);
}

Amounts backed_off_limits(const Rules& rules, const Rule& rule, const CounterId& counter, Amounts limits) {
    if (!rule.back_off || rules.directives->back_offs() == 0) return limits;
    const auto back_off = rules.directives->back_off_of(counter);
    if (!back_off || !back_off->in_force) return limits;
    const std::uint32_t share = std::max(back_off->per_mille, rule.back_off->floor * 10);
    for (const Metric metric : {Metric::count, Metric::recipients})
        if (limits[metric] != unlimited)
            limits[metric] = std::max<std::uint64_t>(limits[metric] * share / whole_share, 1);
    return limits;
}

std::size_t end_back_offs(const Rules& rules, const std::string& rule, const std::optional<KeyPattern>& pattern,
                          TimePoint now) {
    std::size_t ended = 0;
    for (const Directive& back_off : rules.directives->all()) {
        if (back_off.kind != Directive::Kind::back_off || !back_off.in_force) continue;
        if ((!rule.empty() && back_off.counter.rule != rule) ||
            (pattern && !pattern->matches_key(back_off.counter.key)))
            continue;
        rules.directives->order({.kind = back_off.kind, .counter = back_off.counter, .began = now}, now);
        ++ended;
    }
    return ended;
}

void BackOffControl::follow(const Rules& rules, const ReceiverAnswer& answer, CounterStore& store) {
    if (answer.throttled == Throttled::no_mail && rules.directives->back_offs() == 0) return;
    const ValueOfField value_of = [&](const KeyField& field) -> std::string {
        if (field.kind == KeyField::Kind::global) return "global";
        if (field.kind == KeyField::Kind::provider) return answer.provider;
        return field.kind == KeyField::Kind::recipient_domain ? answer.domain : "";
    };
    for (const Rule& rule : rules.list)
        if (rule.back_off && rule.goes_by_receiver() && rule.may_apply_to(value_of))
            if (const auto key = key_of(rule.per, value_of)) move_share(rules, rule, {rule.name, *key}, answer, store);
}

void BackOffControl::follow(const Rules& rules, const ReceiverAnswer& answer, const Message& mail,
                            CounterStore& store) {
    if (answer.throttled == Throttled::no_mail && rules.directives->back_offs() == 0) return;
    const Plan plan(rules, mail, store.now(), &Rule::backs_off_by_mail);
    for (std::size_t i = 0; i < plan.matches.size(); ++i)
        if (const Claim& claim = plan.request.claims[i]; !claim.is_distinct)
            move_share(rules, *plan.matches[i].rule, claim.counter, answer, store);
}

void BackOffControl::move_share(const Rules& rules, const Rule& rule, const CounterId& counter,
                                const ReceiverAnswer& answer, CounterStore& store) {
    if (!concerns(answer, rule, counter.key)) return;
    answer.throttled == Throttled::no_mail ? raise(rules, rule, counter, store.now())
                                           : cut(rules, rule, counter, answer, store);
}

void BackOffControl::cut(const Rules& rules, const Rule& rule, const CounterId& counter, const ReceiverAnswer& answer,
                         CounterStore& store) {
    const TimePoint now = store.now();
    const Directive last = rules.directives->back_off_of(counter).value_or(Directive());
    if (!last.in_force && (last.began > answer.queued || !make_room(rules, answer.attempts, now))) return;
    if (last_throttled_.size() > 2 * max_back_offs)
        std::erase_if(last_throttled_, [&](const auto& one) {
            return !rules.directives->back_off_of(one.first).value_or(Directive()).in_force;
        });
    last_throttled_[counter] = {now, answer.attempts};
    const std::uint32_t before = last.in_force ? last.per_mille : whole_share;
    const std::uint32_t after = std::max(before / 2, rule.back_off->floor * 10);
    if (last.began > answer.queued || after >= before) return;
    set_share(rules, rule, {.kind = Directive::Kind::back_off, .counter = counter, .began = now, .per_mille = after},
              answer.reply, now);
    cancel_next_ramp_step(rule, counter, store);
}

bool BackOffControl::make_room(const Rules& rules, std::uint64_t attempts, TimePoint now) {
    if (rules.directives->back_offs() < max_back_offs) return true;
    std::optional<std::pair<std::uint64_t, CounterId>> least;
    for (const Directive& back_off : rules.directives->all()) {
        if (back_off.kind != Directive::Kind::back_off || !back_off.in_force) continue;
        const auto seen = last_throttled_.find(back_off.counter);
        keep_earliest(least, std::pair(seen == last_throttled_.end() ? 0 : seen->second.attempts, back_off.counter));
    }
    if (!least || least->first > attempts) return false;
    const CounterId& counter = least->second;
    Log("milter").info("back_off", {{"rule", counter.rule},
                                    {"key", key_as_typed(counter.key)},
                                    {"share", "100%"},
                                    {"reason", "too many keys are backed off"}});
    rules.directives->order({.kind = Directive::Kind::back_off, .counter = counter}, now);
    return true;
}

void BackOffControl::raise(const Rules& rules, const Rule& rule, const CounterId& counter, TimePoint now) {
    auto back_off = rules.directives->back_off_of(counter);
    if (!back_off || !back_off->in_force) return;
    const auto throttled = last_throttled_.find(counter);
    const TimePoint calm_since =
        std::max(back_off->changed, throttled == last_throttled_.end() ? TimePoint() : throttled->second.at);
    if (now < calm_since + rule.back_off->step) return;
    const std::uint32_t before = std::max(back_off->per_mille, rule.back_off->floor * 10);
    back_off->per_mille = std::min(before + before / 5, whole_share);
    set_share(rules, rule, *back_off, "", now);
}

}  // namespace mailweir

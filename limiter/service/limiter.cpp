#include "limiter/service/limiter.hpp"

#include <fmt/format.h>

#include "common/base/random.hpp"
#include "common/control/call.hpp"

namespace mailweir {
namespace {

bool has_same_scope(const Rule& before, const Rule& after) {
    return before.quarantines() && before.per == after.per && before.when == after.when &&
           before.exempt == after.exempt && before.distinct == after.distinct &&
           before.release_hours == after.release_hours && before.zone == after.zone &&
           (after.has_own_limits() || (!before.has_own_limits() && before.overrides == after.overrides &&
                                       before.from_source == after.from_source));
}

bool goes_by_origin(const Rule& rule) {
    const auto is_on_origin = [](const Condition& condition) {
        return !condition.known && !condition.listener && !condition.local;
    };
    return !rule.depends_on_recipient() && !rule.depends_on_headers() && is_on_origin(rule.when) &&
           is_on_origin(rule.exempt);
}

LimiterEditions editions_of(const Rules& rules, const Rules& old_rules, const LimiterEditions& old, RuleChange change) {
    LimiterEditions editions{old.run.empty() || rules.addresses != old_rules.addresses ? random_token(12) : old.run};
    for (const Rule& rule : rules.list) {
        if (!rule.has_counters() && !rule.release_hours) continue;
        const Rule* before = old.rules.contains(rule.name) ? old_rules.find(rule.name) : nullptr;
        const bool is_same = before != nullptr && *before == rule;
        const bool has_same_config = is_same || (before != nullptr && change == RuleChange::sources);
        const auto token = [&](bool stays, std::string RuleEdition::* member) {
            return stays ? old.rules.at(rule.name).*member : random_token(12);
        };
        editions.rules[rule.name] = {
            .edition = token(has_same_config, &RuleEdition::edition),
            .scope =
                token(has_same_config || (before != nullptr && has_same_scope(*before, rule)), &RuleEdition::scope),
            .rows = token(is_same, &RuleEdition::rows),
            .paces = rule.paces(),
            .limits_size = rule.paces() && (rule.may_limit(Metric::size) || rule.may_limit(Metric::total_size)),
            .has_release_hours = rule.release_hours.has_value()};
        for (const KeyField& field : rule.distinct) editions.rules[rule.name].distinct.push_back(field.name());
    }
    editions.paces_by_origin =
        std::ranges::all_of(rules.list, [](const Rule& rule) { return !rule.paces() || goes_by_origin(rule); });
    editions.learns = rules.learns();
    editions.has_feedback = rules.has_feedback;
    return editions;
}

// Works on the first items, a few at a time, until the batch's time is up. Returns how many it has done.
template <class Item>
std::size_t work_in_time(const CounterStore& store, const std::vector<Item>& items, const auto& work) {
    const auto deadline = store.now() + time_for_a_batch;
    std::span<const Item> rest = items;
    while (!rest.empty() && store.now() < deadline) {
        const std::size_t few = std::min<std::size_t>(rest.size(), 8);
        work(rest.first(few));
        rest = rest.subspan(few);
    }
    return items.size() - rest.size();
}

}  // namespace

Limiter::Limiter(Rules rules, CounterStore& store)
    : store_(store), rules_(std::make_shared<Rules>(Rules{.directives = rules.directives})) {
    replace_rules(std::move(rules));
}

std::shared_ptr<const Rules> Limiter::rules() const {
    const std::scoped_lock lock(mutex_);
    return rules_;
}

std::vector<std::string> Limiter::replace_rules(Rules rules, RuleChange change) {
    const auto old_rules = this->rules();
    std::vector<std::string> warnings;
    for (const Rule& rule : rules.list) {
        const Rule* old = old_rules->find(rule.name);
        if (old == nullptr || !old->has_counters() || !rule.has_counters()) continue;
        if (old->per != rule.per)
            warnings.push_back(fmt::format("rule {} has another per, so its counters start afresh", rule.name));
        else if (old->period.unit != rule.period.unit)
            warnings.push_back(
                fmt::format("rule {} has another kind of period, so its counters start afresh", rule.name));
        else if (old->period.length < rule.period.length)
            warnings.push_back(fmt::format("rule {} has a longer period, but its counters reach back only {}",
                                           rule.name, old->period.text()));
    }
    if (!old_rules->list.empty() && old_rules->digest_key != rules.digest_key)
        warnings.emplace_back("[correspondents] has another key, so all recipients are strangers, and all values new");
    rules.directives = old_rules->directives;
    auto fresh = std::make_shared<const Rules>(std::move(rules));
    const std::scoped_lock lock(mutex_);
    editions_ = editions_of(*fresh, *rules_, editions_, change);
    rules_ = std::move(fresh);
    return warnings;
}

void Limiter::begin_new_run() {
    const std::scoped_lock lock(mutex_);
    editions_.run = random_token(12);
}

std::vector<ReleaseVerdict> Limiter::decide_releases(const AskReleases& request) {
    if (std::ranges::count(withdrawn_tokens_, request.token) > 0) return {};
    last_token_ = request.token;
    last_charges_.clear();
    const auto rules = this->rules();
    std::vector<ReleaseVerdict> verdicts;
    std::set<CounterId> full;
    std::map<std::string, std::size_t> ready = request.ready;
    const auto deadline = store_.now() + time_for_a_batch;
    for (const auto& [mail, route] : request.questions) {
        const bool is_late = !verdicts.empty() && store_.now() > deadline;
        const bool charge = ready[route] > 0;
        // Smaller mail might fit where the older did not, and would overtake it.
        const auto is_full = [&](const Hold& hold) { return full.contains(hold.counter()); };
        const bool would_overtake = !mail.by_operator && !full.empty() && std::ranges::any_of(mail.holds, is_full);
        // A mere check would give up the message's reservation.
        if (is_late || would_overtake || (!charge && !mail.reserved.empty())) {
            verdicts.push_back({.skipped = true, .reserved = mail.reserved});
            continue;
        }
        const ReleaseVerdict& release = verdicts.emplace_back(decide_release(*rules, mail, store_, charge));
        if (release.charged) --ready[route];
        full.merge(release.verdict.limits_met());
        for (const Receipt& receipt : release.verdict.receipts) last_charges_.push_back(receipt.charge);
        last_charges_.insert(last_charges_.end(), release.reserved.begin(), release.reserved.end());
    }
    return verdicts;
}

void Limiter::withdraw(const std::string& token) {
    constexpr std::size_t remembered = 100;
    if (token == last_token_) store_.refund(std::exchange(last_charges_, {}));
    withdrawn_tokens_.push_back(token);
    if (withdrawn_tokens_.size() > remembered) withdrawn_tokens_.pop_front();
}

ControlHandlers Limiter::handlers(OnDelivered on_delivered) {
    ControlHandlers handlers;
    handle<AskReleases>(handlers, [this](const AskReleases& request) { return decide_releases(request); });
    handle<AskStranded>(handlers, [this](const AskStranded& request) {
        AskStranded::Reply reasons;
        for (const HeldParts& held : request.mail) reasons.push_back(why_stranded(*rules(), held, store_.now()));
        return reasons;
    });
    handle<CountReleases>(handlers, [this](const CountReleases& request) {
        return work_in_time(store_, request.mail, [&](std::span<const HeldMail> some) {
            for (const HeldMail& mail : some) decide_release(*rules(), mail, store_, true);
        });
    });
    handle<ReportDeliveries>(handlers, [this, on_delivered = std::move(on_delivered)](const ReportDeliveries& request) {
        return work_in_time(store_, request.mail, [&](std::span<const SentMail> some) {
            learn_from(*rules(), some, store_);
            if (on_delivered) std::ranges::for_each(some, std::ref(on_delivered));
        });
    });
    handle<Bookkeeping>(handlers, [this](const Bookkeeping& request) {
        store_.refund(request.refunds);
        for (const std::string& token : request.withdrawn) withdraw(token);
        store_.renew_backlog_flags(request.renewed);
        store_.clear_backlog_flags(request.drained);
        const TimePoint store_changed = store_.availability().since;
        const std::scoped_lock lock(mutex_);
        editions_.store_changed = store_changed;
        return editions_;
    });
    return handlers;
}

}  // namespace mailweir

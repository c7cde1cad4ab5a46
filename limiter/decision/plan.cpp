#include "limiter/decision/plan.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "limiter/decision/back_off.hpp"
#include "limiter/decision/provider_wait.hpp"
#include "limiter/decision/reserve.hpp"

namespace mailweir {
namespace {

bool has_reached(unsigned percent, const Amounts& used, const Amounts& limits) {
    return std::ranges::any_of(all_metrics, [&](Metric metric) {
        return limits[metric] != unlimited && used[metric] * 100 >= limits[metric] * percent;
    });
}

bool calls_for_warning(const Rule& rule, const Claim& claim, const StoreOutcome::OfClaim& outcome) {
    return rule.warn_at > 0 && !claim.dry_run && !outcome.shortfall &&
           !has_reached(rule.warn_at, outcome.used, claim.limits) &&
           has_reached(rule.warn_at, outcome.used + outcome.cost, claim.limits);
}

Weight weight_of(const Amounts& cost, const Amounts& limits) {
    double share = 0;
    double whole = 0;
    for (const Metric metric : all_metrics) {
        if (limits[metric] == unlimited || limits[metric] == 0) continue;
        const auto limit = static_cast<double>(limits[metric]);
        share = std::max(share, static_cast<double>(cost[metric]) / limit);
        if (whole == 0) whole = std::min(16 * limit, 1e18);
    }
    if (whole == 0) return {};
    return {static_cast<std::uint64_t>(std::round(std::min(share, 1.0) * whole)), static_cast<std::uint64_t>(whole)};
}

Hold hold_of(const Rule& rule, const std::string& key, Duration until_room, Doubts doubts) {
    Hold hold{rule.name, key, rule.hold, rule.hold == HoldKind::paced ? until_room : rule.hold_for, rule.relay};
    hold.stalled = hold.doubtful = is_in_doubt(rule, key, doubts);
    return hold;
}

void close_if_failing(const std::vector<OutcomeCheck>& checks, TimePoint now, Plan::Match& match, Claim& claim) {
    const OutcomeCheck& worst = *std::ranges::max_element(checks, {}, &OutcomeCheck::ends);
    if (!worst.ends) return;
    claim.limits.recipients = 0;
    match.failing = std::make_shared<OutcomeCheck>(worst);
    match.until_raise = std::max(*worst.ends - now, Duration());
    // A delivery may bring the share down at any time.
    if (worst.limit.id.is_in_percent())
        match.until_raise = std::min<Duration>(match.until_raise, std::chrono::minutes(1));
}

void keep_claims_for(bool is_known, const std::vector<Claim>& claims, ClaimGroup& group) {
    std::size_t kept = 0;
    for (std::size_t place = 0; place < group.claims.size(); ++place) {
        if (!claims[group.claims[place]].whom.has(is_known)) continue;
        if (!group.values.empty()) group.values[kept] = group.values[place];
        group.claims[kept++] = group.claims[place];
    }
    group.claims.resize(kept);
    if (!group.values.empty()) group.values.resize(kept);
}

}  // namespace

void Plan::adjust_limits(const Rules& rules, CounterStore& store, std::span<const Hold> holds) {
    doubts.store = answers.run(request, store);
    std::vector<KeyUnderRule> keys;
    std::vector<std::size_t> positions;
    for (std::size_t i = 0; i < matches.size(); ++i) {
        const Rule& rule = *matches[i].rule;
        const bool has_facts = rule.ramp || rule.earn || rule.back_off || rule.counts_failures() || rule.reserve > 0;
        if (matches[i].distinct != nullptr || !has_facts) continue;
        keys.push_back(
            {.rule = &rule, .counter = request.claims[i].counter, .owner = rule.reserve > 0 ? owner_in_reserve_ : ""});
        positions.push_back(i);
    }
    if (keys.empty()) return;

    std::vector<KeyFacts> facts = read_facts(keys, store);
    for (std::size_t k = 0; k < keys.size(); ++k) {
        const Rule& rule = *keys[k].rule;
        Claim& claim = request.claims[positions[k]];
        Match& match = matches[positions[k]];
        const EarnedLimits full =
            rule.earn || rule.counts_failures() ? full_limits(rules, keys[k], facts[k], now) : EarnedLimits();
        if (rule.earn) apply_earned_limits(positions[k], full);
        const LoweredLimits limits = lowered_limits(rules, keys[k], claim.limits, facts[k]);
        claim.limits = limits.backed_off;
        match.until_raise = std::min(limits.until_raise, full.until_raise);
        if (const auto& step = facts[k].step) add_climber(rules, positions[k], *step);
        const std::vector<OutcomeCheck> checks = check_outcomes(rule, full.limits, facts[k].outcomes);
        if (!checks.empty()) close_if_failing(checks, now, match, claim);
        if (rule.earn)
            earners_.push_back(
                {positions[k], std::move(facts[k].peaks), outcomes_used(rule, checks, facts[k].outcomes)});
        if (const auto& record = facts[k].age_record) fact_records_.push_back(*record);
        if (rule.reserve > 0 && !match.failing && claim.limits != no_limits)
            add_reserve_claims(static_cast<std::uint32_t>(positions[k]), facts[k], holds);
    }
}

void Plan::add_climber(const Rules& rules, std::size_t position, const RampStep& step) {
    Match& match = matches[position];
    const Rule& rule = *match.rule;
    if (step.next_at) match.until_raise = std::min(match.until_raise, *step.next_at - now);
    const bool may_climb = rule.ramp && step.number < rule.ramp->steps.size() &&
                           !has_backed_off_lately(rules, rule, request.claims[position].counter, now);
    climbers_.push_back({position, step, may_climb});
}

void Plan::apply_earned_limits(std::size_t position, const EarnedLimits& earned) {
    request.claims[position].limits = earned.limits.on_mail();
    while (++position < matches.size() && matches[position].distinct != nullptr) {
        std::uint64_t& limit = request.claims[position].limits.recipients;
        limit = earned.limits.find({LimitKind::distinct, matches[position].distinct->name()}).value_or(limit);
        matches[position].until_raise = earned.until_raise;
    }
}

void Plan::record_what_is_earned(const StoreOutcome& outcome, CounterStore& store) const {
    std::vector<PastCharge> raised;
    for (const Earner& earner : earners_) {
        if (earner.peaks.in_doubt) continue;
        std::size_t i = earner.claim;
        const auto used_after = [&] { return outcome.claims[i].used + outcome.claims[i].cost; };
        LimitSet used(outcome.claims[i].cost == Amounts() ? Amounts() : used_after());
        for (const auto& [id, amount] : earner.used.others()) used.set(id, amount);
        while (++i < matches.size() && matches[i].distinct != nullptr)
            if (!outcome.claims[i].values.empty())
                used.set({LimitKind::distinct, matches[i].distinct->name()}, used_after().recipients);
        add_new_peaks(*matches[earner.claim].rule, request.claims[earner.claim].counter, used, earner.peaks,
                      outcome.now, raised);
    }
    for (const auto& [i, step, may_climb] : climbers_)
        if (auto record =
                ramp_step_record(request.claims[i].counter, step, outcome.claims[i].used + outcome.claims[i].cost,
                                 request.claims[i].limits, may_climb && !matches[i].failing, outcome.now))
            raised.push_back(std::move(*record));
    if (!raised.empty()) store.raise(raised);
}

void Plan::add_reserve_claims(std::uint32_t position, const KeyFacts& facts, std::span<const Hold> holds) {
    const Claim own = request.claims[position];
    const auto is_for_unreserved = [&](const Hold& hold) {
        return hold.kind == HoldKind::paced && hold.counter() == own.counter.of_unreserved();
    };
    const ReserveUse use{.percent = matches[position].rule->reserve,
                         .limits = own.limits,
                         .cost = cost_of(request.size, matches[position].recipients.size(), own.paid),
                         .least = cost_of(request.size, 1, own.paid),
                         .level = level,
                         .has_turn = std::ranges::any_of(holds, is_for_unreserved)};
    const auto add = [&](CounterId counter, const Amounts& limits, bool has_turn) {
        add_twin_claim(position, std::move(counter), level == Level::high ? Claim::Role::tally : own.role, limits);
        request.claims.back().dry_run = own.dry_run;
        request.claims.back().has_turn = has_turn;
        matches.emplace_back(Match(matches[position])).is_for_reserve = true;
    };
    const ReserveClaims claims = reserve_claims(use, facts);
    if (claims.unreserved) add(own.counter.of_unreserved(), *claims.unreserved, use.has_turn);
    if (claims.of_owner) add(own.counter.of_reserve(owner_in_reserve_), *claims.of_owner, false);
}

// Both holds count as stalled, since the mail may be within the key's limit.
void Plan::add_reserve_holds(std::size_t claim, Duration until_room, std::vector<Hold>& holds) const {
    const CounterId& counter = request.claims[claim].counter;
    if (std::ranges::count(holds, counter, &Hold::counter) > 0) return;
    Hold hold = hold_by(claim, counter.is_of_reserve() ? Duration() : until_room);
    hold.stalled = true;
    holds.emplace_back(hold).for_unreserved = true;
    hold.wait = {};
    holds.emplace_back(std::move(hold)).reserve_of = owner_in_reserve_;
}

void Plan::add_twin_claim(std::uint32_t position, CounterId counter, Claim::Role role, const Amounts& limits) {
    const auto added = static_cast<std::uint32_t>(request.claims.size());
    Claim& twin = request.claims.emplace_back(Claim(request.claims[position]));
    twin.counter = std::move(counter);
    twin.role = role;
    twin.limits = limits;
    twin.dry_run = false;
    if (twin.counts_all() && !twin.needs_groups()) {
        twin.recipients = static_cast<std::uint32_t>(matches[position].recipients.size());
        return;
    }
    for (ClaimGroup& group : request.groups) {
        const auto place = static_cast<std::size_t>(std::ranges::find(group.claims, position) - group.claims.begin());
        if (place == group.claims.size()) continue;
        group.claims.push_back(added);
        if (!group.values.empty()) group.values.push_back(group.value_at(place));
    }
}

StoreOutcome Plan::allot(CounterStore& store) {
    const std::size_t own_claims = request.claims.size();
    const bool records = request.charge && !fact_records_.empty();
    if (records) request.claims.insert(request.claims.end(), fact_records_.begin(), fact_records_.end());
    StoreOutcome outcome = store.apply(request);
    request.claims.resize(own_claims);
    outcome.claims.resize(own_claims);
    // A refused request charges nothing, but a key whose first message is too large for its ramp must grow all the
    // same.
    if (records && outcome.refused) store.apply({.claims = fact_records_});
    if (request.charge && !outcome.in_doubt) record_what_is_earned(outcome, store);
    settle(outcome);
    return outcome;
}

std::optional<Metric> Plan::never_fits(std::size_t claim) const {
    if (matches[claim].recipients.empty() || matches[claim].is_for_reserve) return std::nullopt;
    if (matches[claim].rule->earn && earners_.empty()) return std::nullopt;
    Amounts limits = request.claims[claim].limits;
    if (matches[claim].failing) limits.recipients = unlimited;  // that is only for now
    return first_excess({}, cost_of(request.size, 1, request.claims[claim].paid), limits);
}

void Plan::refuse_if_never_fits(const Wanted& wanted) {
    if (!asks_who_is_known) return;
    for (ClaimGroup& group : request.groups)
        for (const std::uint32_t i : group.claims)
            if (const Rule& rule = *matches.at(i).rule; !is_settled(rule) && wanted(rule) && never_fits(i))
                group.refused_for.add(rule.whom());
}

void Plan::settle(const StoreOutcome& outcome) {
    doubts.store = doubts.store || outcome.in_doubt;
    if (!std::exchange(asks_who_is_known, false)) return;
    std::vector<bool> is_known;
    for (std::size_t g = 0; g < groups.size(); ++g) {
        const bool known = outcome.groups[g].is_known;
        is_known.resize(std::max<std::size_t>(is_known.size(), groups[g].recipients.back() + 1));
        for (const std::uint32_t recipient : groups[g].recipients) is_known[recipient] = known;
        std::erase_if(groups[g].held_always, [&](const Rule* rule) { return !rule->whom().has(known); });
        keep_claims_for(known, request.claims, request.groups[g]);
    }
    const auto narrow = [&](Match& match) {
        const auto is_outside = [&](std::uint32_t recipient) { return !match.rule->whom().has(is_known[recipient]); };
        auto& recipients = match.recipients;
        recipients.erase(std::remove_if(recipients.begin(), recipients.end(), is_outside), recipients.end());
    };
    std::ranges::for_each(matches, narrow);
    std::ranges::for_each(always, narrow);
    std::erase_if(always, [](const Match& match) { return match.recipients.empty(); });
}

Duration Plan::until_judged_again(std::size_t claim, Duration until_room) const {
    const auto change = matches[claim].rule->next_change_of_hours(now);
    return std::min({until_room, matches[claim].until_raise, change ? *change - now : Duration::max()});
}

Hold Plan::hold_by(std::size_t claim, Duration until_room) const {
    const Rule& rule = *matches[claim].rule;
    const std::string& key = request.claims[claim].counter.key;
    Hold hold = hold_of(rule, key, until_judged_again(claim, until_room), doubts);
    hold.by_override = !rule.has_own_limits() && rule.has_override_for(key);
    if (rule.whom() != everybody) hold.whom = rule.whom();
    if (matches[claim].distinct != nullptr) hold.distinct = matches[claim].distinct->name();
    return hold;
}

HeldRecipients Plan::held_of(std::size_t g, const StoreOutcome& outcome) const {
    const auto& members = groups[g].recipients;
    HeldRecipients held{{members.begin() + outcome.groups[g].passed, members.end()}};
    for (const Rule* rule : groups[g].held_always) {
        // A rule on one message has a key, though its hold has none.
        const auto cap = std::ranges::find(caps, rule, [](const Cap& one) { return one.match.rule; });
        held.holds.push_back(hold_of(*rule, cap == caps.end() ? "" : cap->key, {}, doubts));
        held.holds.back().key.clear();
    }
    for (const std::size_t i : outcome.groups[g].blockers) {
        const Shortfall shortfall = outcome.claims[i].shortfall.value_or(Shortfall{});
        if (matches[i].is_for_reserve) {
            add_reserve_holds(i, shortfall.wait, held.holds);
            continue;
        }
        Hold& hold = held.holds.emplace_back(hold_by(i, shortfall.wait));
        // Mail that comes out of the queue may reach a limit in a burst that its sender never sent.
        const bool may_be_burst = request.queued && !matches[i].failing && matches[i].distinct == nullptr;
        hold.stalled = hold.stalled || !shortfall.metric || may_be_burst;
    }
    held.limited = std::ranges::any_of(request.groups[g].claims, [&](std::uint32_t i) {
        const Claim& claim = request.claims[i];
        if (claim.dry_run || claim.counts_all() || i >= matches.size()) return false;
        const auto is_served = [&](const Hold& hold) {
            return hold.kind == HoldKind::fixed && hold.counter().of_rule() == claim.counter.of_rule();
        };
        return std::ranges::none_of(held.holds, is_served);
    });
    held.limited = held.limited || std::ranges::count(groups[g].held_always, &provider_wait()) > 0;
    return held;
}

void Plan::add_receipts(Verdict& verdict, const StoreOutcome& outcome) const {
    SmallVector<SmallVector<std::uint32_t>> payers(request.claims.size());
    std::map<std::size_t, std::map<std::uint32_t, Digest>> values;  // by claim, and then by recipient
    for (std::size_t g = 0; g < groups.size(); ++g) {
        const auto& members = groups[g].recipients;
        for (std::size_t place = 0; place < request.groups[g].claims.size(); ++place) {
            const std::uint32_t i = request.groups[g].claims[place];
            payers[i].insert(payers[i].end(), members.begin(), members.begin() + outcome.groups[g].passed);
            if (const Digest value = request.groups[g].value_at(place); value != 0)
                for (const std::uint32_t recipient : members) values[i][recipient] = value;
        }
    }

    verdict.receipts.reserve(matches.size());
    for (std::size_t i = 0; i < matches.size(); ++i) {
        const Claim& claim = request.claims[i];
        const StoreOutcome::OfClaim& result = outcome.claims[i];
        if (result.cost == Amounts{}) continue;
        if (!matches[i].is_for_reserve && calls_for_warning(*matches[i].rule, claim, result))
            verdict.warnings.push_back(claim.counter.of_rule());
        const auto& charged = claim.counts_all() ? matches[i].recipients : payers[i];
        Receipt& receipt =
            verdict.receipts.emplace_back(Receipt{outcome.charge_for(claim, i), {charged.begin(), charged.end()}});
        std::ranges::sort(receipt.recipients);
        if (request.queued) receipt.weight = weight_of(result.cost, claim.limits);
        if (claim.is_distinct)
            for (const std::uint32_t recipient : receipt.recipients) receipt.values.push_back(values[i][recipient]);
        else
            receipt.recipients.resize(result.cost.recipients);  // a dry run may be charged for fewer
    }
}

void Plan::add_strangers(Verdict& verdict, const StoreOutcome& outcome) const {
    RecipientSet strangers;
    std::vector<Digest> gained;
    for (std::size_t g = 0; g < groups.size(); ++g) {
        if (outcome.groups[g].is_known) continue;
        strangers.insert(strangers.end(), groups[g].recipients.begin(), groups[g].recipients.end());
        if (request.learns && request.charge && outcome.groups[g].passed > 0)
            gained.push_back(request.groups[g].address);
    }
    std::ranges::sort(strangers);
    verdict.strangers = std::move(strangers);
    if (!gained.empty()) verdict.gained = {request.owner, outcome.now, std::move(gained)};
}

Verdict Plan::verdict_of(const StoreOutcome& outcome) const {
    Verdict verdict;
    for (std::size_t g = 0; g < groups.size() && !outcome.refused; ++g)
        if (outcome.groups[g].passed < groups[g].recipients.size()) verdict.held.push_back(held_of(g, outcome));
    if (request.charge) add_receipts(verdict, outcome);
    if (!request.owner.empty()) add_strangers(verdict, outcome);

    for (std::size_t i = 0; i < matches.size(); ++i) {
        if (!request.claims[i].dry_run || !outcome.claims[i].shortfall) continue;
        CounterId counter = request.claims[i].counter.of_rule();
        const auto& all = matches[i].recipients;
        const bool stops_all = request.claims[i].is_distinct || outcome.claims[i].cost.recipients >= all.size();
        const auto passed = static_cast<std::ptrdiff_t>(stops_all ? 0 : outcome.claims[i].cost.recipients);
        if (std::ranges::count(verdict.dry_runs, counter, &DryRun::counter) == 0)
            verdict.dry_runs.push_back(
                {std::move(counter), matches[i].rule->action, {all.begin() + passed, all.end()}});
    }
    for (const Match& match : always)
        if (match.rule->dry_run)
            verdict.dry_runs.push_back(
                {{match.rule->name, ""}, match.rule->action, {match.recipients.begin(), match.recipients.end()}});
    return verdict;
}

}  // namespace mailweir

#include "limiter/store/allot.hpp"

#include <algorithm>

namespace mailweir {
namespace {

using Role = Claim::Role;

class Allotment {
public:
    Allotment(const StoreRequest& request, std::span<const CounterView> counters, TimePoint now)
        : request_(request), counters_(counters), taken_(counters.size()) {
        outcome_.now = now;
        outcome_.groups.resize(request.groups.size());
        outcome_.claims.reserve(counters.size());
        for (const CounterView& counter : counters)
            outcome_.claims.push_back({counter.window->used(), counter.flagged});
    }

    StoreOutcome run() && {
        for (std::size_t i = 0; i < counters_.size(); ++i)
            if (request_.claims[i].role == Role::refusing) check_refusing(i);
        if (outcome_.refused) return std::move(outcome_);
        for (std::size_t i = 0; i < request_.groups.size(); ++i) pass_group(request_.groups[i], outcome_.groups[i]);
        for (const auto& group : outcome_.groups)
            for (const std::size_t i : group.blockers) note_shortfall(i, taken_[i] + 1);
        for (std::size_t i = 0; i < counters_.size(); ++i) outcome_.claims[i].cost = cost(i, taken_[i]);
        return std::move(outcome_);
    }

private:
    [[nodiscard]] Amounts cost(std::size_t i, std::uint64_t recipients) const {
        return cost_of(request_.size, recipients, request_.claims[i].paid);
    }

    [[nodiscard]] std::optional<Metric> excess(std::size_t i, std::uint64_t recipients) const {
        return first_excess(outcome_.claims[i].used, cost(i, recipients), request_.claims[i].limits);
    }

    // Returns how many more recipients the claim has room for.
    [[nodiscard]] std::uint64_t room(std::size_t i) const {
        const Claim& claim = request_.claims[i];
        if (claim.role == Role::tally) return unlimited;
        if (excess(i, 1) || (claim.role == Role::paced && counters_[i].flagged && !claim.has_turn)) return 0;
        Amounts left = claim.limits;
        left -= outcome_.claims[i].used;
        return std::min(left.recipients, left.total_size / std::max<Bytes>(request_.size, 1)) - taken_[i];
    }

    void note_shortfall(std::size_t i, std::uint64_t recipients) {
        const Claim& claim = request_.claims[i];
        Shortfall shortfall{.metric = excess(i, recipients)};
        // With no slot in the way, it is this request's own charge that has to lapse.
        if (shortfall.metric)
            shortfall.wait =
                counters_[i].window->obstacle_to(cost(i, recipients), claim.limits).value_or(outcome_.now) +
                claim.period - outcome_.now;
        outcome_.claims[i].shortfall = shortfall;
    }

    void check_refusing(std::size_t i) {
        const Claim& claim = request_.claims[i];
        taken_[i] = claim.recipients;
        if (!excess(i, claim.recipients)) return;
        note_shortfall(i, claim.recipients);
        outcome_.refused = outcome_.refused || !claim.dry_run;
        // This matters for a dry run. Were the rule enforced, the recipients past the limit would have been refused at
        // RCPT, and the rest judged together.
        Amounts left = claim.limits;
        left -= outcome_.claims[i].used;
        taken_[i] = std::min(taken_[i], left.recipients);
        if (excess(i, taken_[i])) taken_[i] = 0;
    }

    void pass_group(const ClaimGroup& group, StoreOutcome::OfGroup& result) {
        std::uint64_t passed = group.held ? 0 : group.recipients;
        for (const std::size_t i : group.claims)
            if (!request_.claims[i].dry_run) passed = std::min(passed, room(i));
        result.passed = static_cast<std::uint32_t>(passed);
        for (const std::uint32_t i : group.claims) {
            const std::uint64_t fitting = room(i);
            taken_[i] += std::min(passed, fitting);
            if (request_.claims[i].dry_run) {
                if (fitting < passed) note_shortfall(i, taken_[i] + 1);
            } else if (fitting == passed && passed < group.recipients) {
                result.blockers.push_back(i);
            }
        }
    }

    const StoreRequest& request_;
    std::span<const CounterView> counters_;
    SmallVector<std::uint64_t> taken_;  // recipients, for each claim
    StoreOutcome outcome_;
};

}  // namespace

StoreOutcome allot(const StoreRequest& request, std::span<const CounterView> counters, TimePoint now) {
    return Allotment(request, counters, now).run();
}

bool is_only_paced(const StoreRequest& request, const StoreOutcome& outcome, std::size_t group) {
    return !request.groups[group].held && std::ranges::all_of(outcome.groups[group].blockers, [&](std::size_t i) {
        return request.claims[i].role == Role::paced;
    });
}

}  // namespace mailweir

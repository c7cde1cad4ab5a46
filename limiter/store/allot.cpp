#include "limiter/store/allot.hpp"

#include <algorithm>
#include <map>

#include <boost/unordered/unordered_flat_set.hpp>

#include "limiter/store/value_window.hpp"

namespace mailweir {
namespace {

using Role = Claim::Role;

class Allotment {
public:
    Allotment(const StoreRequest& request, std::span<const CounterView> counters, const std::vector<bool>& known,
              TimePoint now)
        : request_(request), counters_(counters), taken_(counters.size()) {
        outcome_.now = now;
        outcome_.groups.resize(request.groups.size());
        for (std::size_t g = 0; g < request.groups.size(); ++g)
            outcome_.groups[g].is_known = request.groups[g].is_answered || (g < known.size() && known[g]);
        outcome_.claims.reserve(counters.size());
        for (std::size_t i = 0; i < counters.size(); ++i) {
            outcome_.claims.push_back({counters[i].window->used(), counters[i].flagged});
            if (!request.claims[i].is_distinct) continue;
            const std::vector<Digest> values = counted_among(*counters[i].window, values_asked_of(i));
            distinct_[i].counted.insert(values.begin(), values.end());
            if (is_behind(i) && !request.claims[i].window.boundary) note_yielding_values(i);
        }
    }

    StoreOutcome run() && {
        const ByClaim listed = look_through_groups();
        for (std::size_t i = 0; i < counters_.size(); ++i)
            if (request_.claims[i].counts_all()) check_refusing(i, listed);
        if (outcome_.refused) return std::move(outcome_);
        for (std::size_t i = 0; i < request_.groups.size(); ++i) pass_group(request_.groups[i], outcome_.groups[i]);
        for (const auto& group : outcome_.groups)
            for (const std::size_t i : group.blockers) note_shortfall(i, taken_[i] + 1);
        for (std::size_t i = 0; i < counters_.size(); ++i) outcome_.claims[i].cost = cost(i, taken_[i]);
        for (const auto& [i, values] : distinct_) {
            outcome_.claims[i].values.assign(values.charged.begin(), values.charged.end());
            std::ranges::sort(outcome_.claims[i].values);
        }
        return std::move(outcome_);
    }

private:
    struct Values {
        boost::unordered_flat_set<Digest> counted;  // of those that the request has
        boost::unordered_flat_set<Digest> charged;
        boost::unordered_flat_set<Digest> yielding;  // counted ones that must lapse for waiting mail to get room
    };
    // What the groups ask of a refusing claim: recipients, or else values that are new, in their order.
    struct Listed {
        std::uint64_t recipients = 0;
        std::vector<Digest> new_values;
    };
    using ByClaim = std::map<std::size_t, Listed>;

    [[nodiscard]] std::vector<Digest> values_asked_of(std::size_t i) const {
        std::vector<Digest> values;
        for (const ClaimGroup& group : request_.groups)
            for (std::size_t place = 0; place < group.claims.size(); ++place)
                if (const Digest value = group.value_at(place);
                    group.claims[place] == i && (values.empty() || values.back() != value))
                    values.push_back(value);
        return values;
    }

    // Whether older mail waits for the claim's counter.
    [[nodiscard]] bool is_behind(std::size_t i) const {
        return request_.claims[i].role == Role::paced && counters_[i].flagged && !request_.claims[i].has_turn;
    }

    void note_yielding_values(std::size_t i) {
        // A value often lapses by itself, or an operator deals with the waiting mail, before anybody has to yield.
        const TimePoint oldest = counters_[i].oldest_waiting;
        if (oldest == TimePoint() || 2 * (outcome_.now - oldest) < request_.claims[i].window.length) return;
        const auto obstacle = counters_[i].window->obstacle_to({.recipients = 1}, request_.claims[i].limits);
        if (!obstacle) return;
        const std::vector<Digest> values = values_in(*counters_[i].window, *obstacle);
        distinct_[i].yielding.insert(values.begin(), values.end());
    }

    // Notes a group that is refused, and charges the refusing claims for the values that they have counted already.
    ByClaim look_through_groups() {
        ByClaim listed;
        for (std::size_t g = 0; g < request_.groups.size(); ++g) {
            const ClaimGroup& group = request_.groups[g];
            const bool is_known = outcome_.groups[g].is_known;
            outcome_.refused = outcome_.refused || group.refused_for.has(is_known);
            for (std::size_t place = 0; place < group.claims.size(); ++place) {
                const std::size_t i = group.claims[place];
                if (!request_.claims[i].counts_all() || !request_.claims[i].whom.has(is_known)) continue;
                const Digest value = group.value_at(place);
                if (value == 0)
                    listed[i].recipients += group.recipients;
                else if (distinct_[i].charged.insert(value).second && !distinct_[i].counted.contains(value))
                    listed[i].new_values.push_back(value);
            }
        }
        return listed;
    }

    [[nodiscard]] Amounts cost(std::size_t i, std::uint64_t recipients) const {
        if (request_.claims[i].is_distinct) return {.recipients = recipients};
        return cost_of(request_.size, recipients, request_.claims[i].paid);
    }

    [[nodiscard]] std::optional<Metric> excess(std::size_t i, std::uint64_t recipients) const {
        return first_excess(outcome_.claims[i].used, cost(i, recipients), request_.claims[i].limits);
    }

    // Returns how many more recipients the claim has room for.
    [[nodiscard]] std::uint64_t room(std::size_t i) const {
        const Claim& claim = request_.claims[i];
        if (claim.role == Role::tally) return unlimited;
        if (excess(i, 1) || is_behind(i)) return 0;
        Amounts left = claim.limits;
        left -= outcome_.claims[i].used;
        return std::min(left.recipients, left.total_size / std::max<Bytes>(request_.size, 1)) - taken_[i];
    }

    void note_shortfall(std::size_t i, std::uint64_t recipients) {
        const Claim& claim = request_.claims[i];
        Shortfall shortfall{.metric = excess(i, recipients)};
        // With no slot in the way, it is this request's own charge that has to lapse.
        if (shortfall.metric) {
            const auto obstacle = counters_[i].window->obstacle_to(cost(i, recipients), claim.limits);
            shortfall.wait =
                claim.window.lapse_of(obstacle.value_or(claim.date_of_charge(outcome_.now))) - outcome_.now;
        }
        outcome_.claims[i].shortfall = shortfall;
    }

    void check_refusing(std::size_t i, const ByClaim& listed) {
        const Claim& claim = request_.claims[i];
        const auto of_groups = listed.find(i);
        if (claim.needs_groups() && of_groups == listed.end()) return;
        std::uint64_t wanted = claim.recipients;
        if (of_groups != listed.end()) wanted += of_groups->second.recipients + of_groups->second.new_values.size();
        taken_[i] = wanted;
        if (!excess(i, wanted)) return;
        note_shortfall(i, wanted);
        outcome_.refused = outcome_.refused || claim.may_stop_mail();
        // This matters for a dry run and a meter. Were the limit enforced, the recipients past the limit would have
        // been refused at RCPT, and the rest judged together.
        Amounts left = claim.limits;
        left -= outcome_.claims[i].used;
        taken_[i] = std::min(taken_[i], left.recipients);
        if (excess(i, taken_[i])) taken_[i] = 0;
        for (std::size_t n = taken_[i]; claim.is_distinct && n < of_groups->second.new_values.size(); ++n)
            distinct_[i].charged.erase(of_groups->second.new_values[n]);
    }

    // All recipients of a group have the same value, so for a distinct claim either all of them fit or none.
    [[nodiscard]] std::uint64_t room_for(std::size_t i, Digest value) const {
        if (value == 0) return room(i);
        if (distinct_.at(i).yielding.contains(value)) return 0;
        return distinct_.at(i).counted.contains(value) || room(i) > 0 ? unlimited : 0;
    }

    void take(std::size_t i, Digest value, std::uint64_t recipients) {
        if (value == 0) taken_[i] += recipients;
        if (value == 0 || recipients == 0) return;
        Values& values = distinct_[i];
        if (!values.counted.contains(value) && excess(i, taken_[i] + 1)) return;
        if (values.counted.insert(value).second) ++taken_[i];
        values.charged.insert(value);
    }

    void pass_group(const ClaimGroup& group, StoreOutcome::OfGroup& result) {
        const auto applies = [&](const Claim& claim) { return !claim.counts_all() && claim.whom.has(result.is_known); };
        std::uint64_t passed = group.is_held(result.is_known) ? 0 : group.recipients;
        for (std::size_t place = 0; place < group.claims.size(); ++place)
            if (const std::size_t i = group.claims[place]; applies(request_.claims[i]) && !request_.claims[i].dry_run)
                passed = std::min(passed, room_for(i, group.value_at(place)));
        result.passed = static_cast<std::uint32_t>(passed);

        for (std::size_t place = 0; place < group.claims.size(); ++place) {
            const std::uint32_t i = group.claims[place];
            if (!applies(request_.claims[i])) continue;
            const std::uint64_t fitting = room_for(i, group.value_at(place));
            take(i, group.value_at(place), std::min(passed, fitting));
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
    std::map<std::size_t, Values> distinct_;
    StoreOutcome outcome_;
};

}  // namespace

StoreOutcome allot(const StoreRequest& request, std::span<const CounterView> counters, const std::vector<bool>& known,
                   TimePoint now) {
    return Allotment(request, counters, known, now).run();
}

OwnerContacts contacts_of(const StoreRequest& request, const StoreOutcome& outcome) {
    if (!request.learns || !request.charge) return {};
    OwnerContacts learnt{request.owner, request.memory};
    for (std::size_t g = 0; g < request.groups.size(); ++g)
        if (outcome.groups[g].passed > 0) learnt.contacts.push_back({request.groups[g].address, outcome.now});
    return learnt;
}

bool is_only_paced(const StoreRequest& request, const StoreOutcome& outcome, std::size_t group) {
    const StoreOutcome::OfGroup& result = outcome.groups[group];
    return !request.groups[group].is_held(result.is_known) &&
           std::ranges::all_of(result.blockers, [&](std::size_t i) { return request.claims[i].role == Role::paced; });
}

}  // namespace mailweir

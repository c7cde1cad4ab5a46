// A Plan translates between the rules and the counter store, which knows nothing of rules. It turns one message into a
// StoreRequest with a claim for each rule and key, and turns the store's outcome into a Verdict. Every verdict, on new
// mail or on held mail, takes the same steps: the constructor, adjust_limits(), allot() and verdict_of().
//
// Only the store can tell which recipients are known. So until settle(), a rule that depends on that is taken to apply
// to them all, and the request says for whom it really does.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "limiter/decision/answers.hpp"
#include "limiter/decision/doubt.hpp"
#include "limiter/decision/key_limits.hpp"
#include "limiter/decision/verdict.hpp"

namespace mailweir {

struct Plan {
    // A rule, and the recipients that it applies to under one key.
    struct Match {
        const Rule* rule = nullptr;
        SmallVector<std::uint32_t> recipients;
        const KeyField* distinct = nullptr;           // of a distinct claim
        Duration until_raise = Duration::max();       // until a ramp, or failures that lapse, may raise its limits
        std::shared_ptr<const OutcomeCheck> failing;  // the limit on outcomes that leaves the claim no room
        bool is_for_reserve = false;                  // its claim is on one of the counters in reserve.hpp
    };
    // The same for a rule on one message.
    struct Cap {
        Match match;
        std::string key;
        Amounts limits;

        [[nodiscard]] std::optional<Metric> excess(Bytes size, std::size_t recipients) const {
            return first_excess({}, cost_of(size, recipients, false), limits);
        }
    };
    struct Group {
        SmallVector<std::uint32_t> recipients;
        std::vector<const Rule*> held_always;
    };
    using Wanted = std::function<bool(const Rule&)>;

    // Uses only the rules for which `wanted` is true. The rules must outlive the plan. With `learns`, the recipients
    // that pass become known, if any rule could ever ask. The rules that `paced` names pace the mail, whatever their
    // action. This is in plan_builder.cpp.
    Plan(const Rules& rules, const Message& message, TimePoint at, const Wanted& wanted, bool learns = false,
         std::span<const std::string> paced = {});

    // Reads the facts about its keys. Then gives them what they have earned, lowers the limits of those that are on a
    // ramp or have backed off, and takes all room from those with too many failures. It also adds the claims that keep
    // a reserve. `holds` are those of held mail.
    void adjust_limits(const Rules& rules, CounterStore& store, std::span<const Hold> holds = {});
    // Appends a claim on another counter, for the same recipients as the claim at this position.
    void add_twin_claim(std::uint32_t position, CounterId counter, Claim::Role role, const Amounts& limits);
    // Has the store check and charge the request, and record new facts if it charges. Then it settles the plan. It may
    // throw StoreUnavailable.
    StoreOutcome allot(CounterStore& store);
    // Returns the first metric by which the claim would not fit even an empty window, for even one recipient. Under a
    // rule with `earn`, that is not known before adjust_limits().
    [[nodiscard]] std::optional<Metric> never_fits(std::size_t claim) const;
    // Has the store refuse the request if one of these rules, being not for everybody, applies and can never fit it.
    void refuse_if_never_fits(const Wanted& wanted);
    // Whether it is certain yet to whom the rule applies.
    [[nodiscard]] bool is_settled(const Rule& rule) const { return !asks_who_is_known || rule.whom() == everybody; }
    // Takes each recipient out of the rules that have turned out not to apply to it, and notes a store in doubt.
    void settle(const StoreOutcome& outcome);

    // Returns `until_room`, or less if a ramp or the rule's hours may change the claim's limits before then.
    [[nodiscard]] Duration until_judged_again(std::size_t claim, Duration until_room) const;
    // `until_room` matters only if the rule paces.
    [[nodiscard]] Hold hold_by(std::size_t claim, Duration until_room) const;
    // Fills in holds, with one group for each of the plan's that has any, and receipts, warnings, dry runs and
    // strangers. If the outcome is refused, the caller adds the Refusal. The plan must be settled.
    [[nodiscard]] Verdict verdict_of(const StoreOutcome& outcome) const;

    StoreRequest request;
    SmallVector<Match> matches;  // one for each of the request's claims, but for those that a caller appends
    SmallVector<Group> groups;   // one for each of its groups
    std::vector<Match> always;   // the rules that act without a counter, and the caps that are passed and do not refuse
    std::vector<Cap> caps;
    TimePoint now;  // by the store's clock
    bool asks_who_is_known = false;
    AnswerSearch answers;  // adjust_limits() runs it
    Doubts doubts;
    Level level = Level::normal;  // it is worked out only if a rule has a reserve

private:
    // A key under a rule with `earn`.
    struct Earner {
        std::size_t claim = 0;
        KeyPeaks peaks;
        LimitSet used;  // of the limits on outcomes
    };

    // A key under a ramp by steps.
    struct Climber {
        std::size_t claim = 0;
        RampStep step;
        bool may_climb = false;
    };

    std::vector<Claim> fact_records_;
    std::vector<Climber> climbers_;
    std::vector<Earner> earners_;
    std::string owner_in_reserve_;

    void add_climber(const Rules& rules, std::size_t position, const RampStep& step);
    void apply_earned_limits(std::size_t position, const EarnedLimits& earned);
    void record_what_is_earned(const StoreOutcome& outcome, CounterStore& store) const;
    void add_reserve_claims(std::uint32_t position, const KeyFacts& facts, std::span<const Hold> holds);
    // Adds the two holds of mail for which only the reserve is left, unless it has them.
    void add_reserve_holds(std::size_t claim, Duration until_room, std::vector<Hold>& holds) const;

    [[nodiscard]] HeldRecipients held_of(std::size_t g, const StoreOutcome& outcome) const;
    void add_receipts(Verdict& verdict, const StoreOutcome& outcome) const;
    void add_strangers(Verdict& verdict, const StoreOutcome& outcome) const;
};

}  // namespace mailweir

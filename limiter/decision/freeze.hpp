// A key is frozen by an operator, or by a rule when the key has offered `freeze_after` messages past its limit in one
// period, or under `freeze_backlog` has that much waiting or more than can leave within its lifetime, which the sidecar
// watches. All the key's mail is then held until it is thawed. These functions count towards a freeze, and apply one to
// new mail.
//
// A rule's own counter has the mail that leaves, and other rules decide when that is. So a rule with `freeze_after` has
// two more for each key. One takes new mail as it arrives, up to the rule's limits, as if no other rule held anything.
// The other counts the messages that did not fit the first. Releases touch neither.
//
// A backlog is *stalled* once it has mail that came while the rule had room or was in doubt, as during a pause or an
// outage. All mail that joins it is marked so too, until it has drained. A stalled backlog says little about its
// sender, so `freeze_backlog` counts only as much of it as the limits would have held anyway.
//
// Mail that something else has delayed is charged when it leaves, and may then fill a limit that its sender has always
// kept to. So a rule with `freeze_backlog` also counts such *late* mail by itself, and a backlog that begins only
// because of late mail is stalled too.
#pragma once

#include <string>
#include <vector>

#include "limiter/decision/plan.hpp"

namespace mailweir {

// Takes the place of the rule's name in a hold that a freeze causes. No rule can have this name.
constexpr std::string_view freeze_rule = "(freeze)";

Hold frozen_hold(const std::string& key);

// Returns the directive by which a rule freezes the key of its counter.
Directive freeze_by_rule(const CounterId& counter);

// Whether new mail of frozen keys meets the rule at once. The limits of other keys wait until it is released, so that a
// thief's frozen mail uses up nobody else's allowance. By then the mail is accepted and may come in a burst that its
// sender never sent, so a limit that would have refused or discarded it paces it.
bool applies_while_frozen(const Rule& rule, const Origin& origin, const std::vector<std::string>& frozen_keys);

// Returns the plan for mail of frozen keys, which lets no recipient pass and charges no other key.
Plan frozen_plan(const Rules& rules, const Message& message, TimePoint now,
                 const std::vector<std::string>& frozen_keys);

// Holds all recipients of a verdict that was made with frozen_plan().
void hold_as_frozen(Verdict& verdict, const Plan& plan, const Rules& rules, const Message& message,
                    const std::vector<std::string>& frozen_keys);

// Appends a claim on the offer counter for each of the plan's claims whose rule has freeze_after. They stop nothing.
void add_offer_claims(Plan& plan);
// Fills in what became of those claims, and refunds those of rules in doubt.
void note_offers(Verdict& verdict, const Plan& plan, const StoreOutcome& outcome, CounterStore& store);

// For a release of mail with these holds: appends a claim on late mail for each rule that has not held it as excess.
void add_late_mail_claims(Plan& plan, const std::vector<Hold>& holds);
// For new mail: marks the holds as stalled that there would not be without late mail. It asks the store only if a rule
// with `freeze_backlog` holds the mail.
void mark_holds_behind_late_mail(Verdict& verdict, const Plan& plan, const StoreOutcome& outcome, CounterStore& store);

// Call this once for each new message that is accepted, whether it is held or not. It asks the store only if the
// message is past a limit. Returns the counters whose keys are to be frozen now, and those that a dry-run rule would
// freeze now.
std::vector<CounterId> tally_excess(const Rules& rules, const Verdict& verdict, CounterStore& store);

// The mail that waits for one key under a rule with `freeze_backlog`, but for mail that was held in doubt.
struct WaitingMail {
    Amounts amounts;
    TimePoint oldest;  // by arrival
    TimePoint newest;
    bool is_stalled = false;
};
BOOST_DESCRIBE_STRUCT(WaitingMail, (), (amounts, oldest, newest, is_stalled))

bool reaches(const Amounts& mail, const Amounts& freeze_backlog);

// For a dry run: whether this much more mail would make a backlog one that `freeze_backlog` freezes the key for.
bool would_freeze_by(const Amounts& more, const Amounts& before, const Rules& rules, const CounterId& counter,
                     CounterStore& store);

enum class BacklogVerdict : std::uint8_t { leave, freeze, in_doubt };

// Decides whether the counter's key is to be frozen for the mail that waits for it.
BacklogVerdict judge_backlog(const Rules& rules, const CounterId& counter, const WaitingMail& waiting,
                             CounterStore& store);

}  // namespace mailweir

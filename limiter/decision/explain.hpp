// explain() answers `mailweir explain`: it tells what would become of a message now, and which rules apply to it. It
// charges nothing.
#pragma once

#include <string>
#include <vector>

#include "limiter/decision/usage.hpp"
#include "limiter/decision/verdict.hpp"

namespace mailweir {

struct RuleFinding {
    std::string rule;
    std::string why_not;  // empty if it applies
    std::vector<Usage> usage;
    bool dry_run = false;
};
BOOST_DESCRIBE_STRUCT(RuleFinding, (), (rule, why_not, usage, dry_run))

// The recipient is accepted if it has neither a reply nor holds, and is not discarded.
struct RecipientFinding {
    std::string recipient;
    std::string reply;
    std::vector<Hold> holds;
    std::optional<bool> known;    // if any rule could ask
    std::string discarded_by;     // the rule that would drop it
    std::string provider;         // if any rule needs it
    std::optional<bool> bounced;  // if any rule could ask
};
BOOST_DESCRIBE_STRUCT(RecipientFinding, (), (recipient, reply, holds, known, discarded_by, provider, bounced))

// What an [[identity]] has named.
struct NamedUser {
    std::string user;
    std::string client;  // empty if it has named none
};
BOOST_DESCRIBE_STRUCT(NamedUser, (), (user, client))

struct Explanation {
    std::vector<RuleFinding> rules;
    std::vector<RecipientFinding> recipients;
    std::vector<DryRun> dry_runs;
    std::string queue_full;  // why the queue has no room for it, if that is why it is refused
    std::string country;     // these two are the client's, if they are known
    std::string asn;
    std::string priority;  // the name of the one that it would have in the queue, if any
    Level level = Level::normal;
    std::optional<NamedUser> identity;
};
BOOST_DESCRIBE_STRUCT(Explanation, (),
                      (rules, recipients, dry_runs, queue_full, country, asn, priority, level, identity))

// Returns why the queue has no room for mail with these holds, or "".
using QueueCheck = std::function<std::string(const Message&, const std::vector<HeldRecipients>&)>;

// Gives a message that an operator has described its identity and its place, as the milter would.
void identify_as_explained(const Rules& rules, Message& message);

Explanation explain(const Rules& rules, Message message, CounterStore& store, const QueueCheck& check_queue,
                    TimePoint now);

}  // namespace mailweir

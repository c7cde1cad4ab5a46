// A Verdict is the limiter's answer about one message: it is refused, or each recipient either passes or is held.
// Verdicts cross the control socket, and a Hold is stored with its message, so described members must keep their names.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "common/base/log.hpp"
#include "limiter/model/message.hpp"
#include "limiter/rules/rule.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

struct Refusal {
    CounterId counter;
    int code = 0;
    std::string status;  // the enhanced status code of RFC 3463
    std::string text;    // printable ASCII

    [[nodiscard]] std::string reply() const { return std::to_string(code) + ' ' + status + ' ' + text; }
};

// One reason why recipients wait.
struct Hold {
    std::string rule;
    std::string key;  // empty under an `always` rule
    HoldKind kind = HoldKind::manual;
    Duration wait{};           // a fixed hold's length, or the time until a paced one has room
    std::string relay;         // empty for the default
    bool by_override = false;  // the rule had no limit for the key but that of an override in the config or a source
    std::string distinct;      // the field of which the key has too many different values, if that is why
    std::optional<RecipientKinds> whom;  // that the rule was for, unless that was everybody
    bool awaits_hours = false;           // it is fixed, and lasts until the rule's release_hours begin
    bool doubtful = false;               // the rule was in doubt: see doubt.hpp
    bool stalled = false;  // the mail may wait only because other mail could not leave in time: see freeze.hpp
    // If only the rule's reserve is left, mail has two holds: one for the unreserved part of the limit, and one that
    // names its owner. See reserve.hpp.
    bool for_unreserved = false;
    std::string reserve_of;

    [[nodiscard]] CounterId counter() const {
        if (for_unreserved) return CounterId{rule, key}.of_unreserved();
        if (!reserve_of.empty()) return CounterId{rule, key}.of_reserve(reserve_of);
        return distinct.empty() ? CounterId{rule, key} : CounterId{rule, key}.of_distinct(distinct);
    }
    bool operator==(const Hold&) const = default;
};
BOOST_DESCRIBE_STRUCT(Hold, (),
                      (rule, key, kind, wait, relay, by_override, distinct, whom, awaits_hours, doubtful, stalled,
                       for_unreserved, reserve_of))

struct HeldRecipients {
    RecipientSet recipients;
    std::vector<Hold> holds;
    bool limited = false;                  // whether a limit could still stop them when their fixed holds are over
    std::vector<std::string> unmet_rules;  // those that a freeze has put off until the release: see freeze.hpp
};
BOOST_DESCRIBE_STRUCT(HeldRecipients, (), (recipients, holds, limited, unmet_rules))

// How much of a counter a release has taken, by the metric of which it took the largest part. The unit is a sixteenth
// of one of the counter's first limited metric, so that earlier turns do not count for more when a limit is raised.
struct Weight {
    std::uint64_t of_mail = 0;
    std::uint64_t of_limit = UINT32_MAX;
};
BOOST_DESCRIBE_STRUCT(Weight, (), (of_mail, of_limit))

// A charge, and the recipients that it was made for.
struct Receipt {
    Charge charge;
    RecipientSet recipients;
    std::vector<Digest> values;  // each recipient's, if the charge is for values
    Weight weight;               // for a release
};
BOOST_DESCRIBE_STRUCT(Receipt, (), (charge, recipients, values, weight))

// What a dry-run rule would have done.
struct DryRun {
    CounterId counter;
    Action action = Action::tempfail;
    RecipientSet recipients;  // that it would have stopped
    bool is_news = true;      // it is the first for this key in a period: see dry_run.hpp
};
BOOST_DESCRIBE_STRUCT(DryRun, (), (counter, action, recipients, is_news))

// Unless the message is refused, every recipient that is not held may go, and has been charged for.
struct Verdict {
    std::optional<Refusal> refusal;  // only new mail is refused, so this never crosses the socket
    std::vector<HeldRecipients> held;
    std::vector<Receipt> receipts;
    std::vector<DryRun> dry_runs;
    std::vector<CounterId> warnings;                // the counters that this message has taken to their rule's warn_at
    std::vector<DrainedCounter> new_backlog_flags;  // the backlog flags that this message was the first to set
    std::vector<Charge> offers;                     // what new mail was charged as an offer; see freeze.hpp
    std::vector<CounterId> offered_past_limit;      // the counters of freeze_after rules for which it is one too many
    std::optional<RecipientSet> strangers;          // if the store has been asked who is known
    std::optional<CorrespondentFilter> gained;      // the strangers that this message has made known
    std::optional<Charge> call_for_help;            // see call_for_help.hpp

    [[nodiscard]] RecipientSet all_held() const;
    // Joins the groups that have the same holds.
    void join_equal_holds();
    // Returns each counter that holds a recipient. There is none for frozen mail, or for an `always` rule.
    [[nodiscard]] std::set<CounterId> limits_met() const;
};
BOOST_DESCRIBE_STRUCT(Verdict, (), (held, receipts, dry_runs))

// Returns the charges to refund if, of the recipients that were charged for, only those in `reached` got the message.
std::vector<Charge> refunds_for(const std::vector<Receipt>& receipts, const RecipientSet& reached);

// Returns the counters on which the message's count and size stay paid if only those in `reached` got it.
std::vector<CounterId> paid_by(const std::vector<Receipt>& receipts, const RecipientSet& reached);

// rule=, key= and hold= for a log line.
LogFields hold_fields(const Hold& hold);

}  // namespace mailweir

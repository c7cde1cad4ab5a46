// The sidecar has neither rules nor counters, so it sends these requests to the milter's control socket, where the
// Limiter answers them.
#pragma once

#include <map>
#include <string_view>

#include "limiter/decision/freeze.hpp"
#include "limiter/decision/learning.hpp"
#include "limiter/decision/release.hpp"

namespace mailweir {

struct ReleaseQuestion {
    HeldMail mail;
    std::string route;
};
BOOST_DESCRIBE_STRUCT(ReleaseQuestion, (), (mail, route))

// The limiter works on one request for about this long at most, however slow its store, and leaves the rest for the
// next. The sidecar takes a milter that has not answered in 2 s for down.
constexpr std::chrono::milliseconds time_for_a_batch{250};

// Asks about several messages, in the order in which they should get room. The sidecar has only one of these under way.
struct AskReleases {
    static constexpr std::string_view name = "releases";
    using Reply = std::vector<ReleaseVerdict>;
    std::string token;  // by which the request can be withdrawn if its reply is lost
    std::vector<ReleaseQuestion> questions;
    // The connections that are ready on each route. That many messages are charged for, and the others only checked.
    std::map<std::string, std::size_t> ready;
};
BOOST_DESCRIBE_STRUCT(AskReleases, (), (token, questions, ready))

struct AskStranded {
    static constexpr std::string_view name = "stranded_parts";
    using Reply = std::vector<std::vector<std::string>>;  // why_stranded() of each
    std::vector<HeldParts> mail;
};
BOOST_DESCRIBE_STRUCT(AskStranded, (), (mail))

// What the sidecar must know of a rule to tell which held mail a change of it affects.
struct RuleEdition {
    std::string edition;  // changes whenever the config changes the rule
    std::string scope;    // changes whenever the rule may have come to limit other mail
    std::string rows;     // changes also when a source changes it
    bool paces = false;
    bool limits_size = false;  // so it may never have room for mail that another rule holds
    bool has_release_hours = false;
    std::vector<std::string> distinct;  // the fields whose values have counters of their own
    bool operator==(const RuleEdition&) const = default;
};
BOOST_DESCRIBE_STRUCT(RuleEdition, (), (edition, scope, rows, paces, limits_size, has_release_hours, distinct))

struct LimiterEditions {
    std::string run;          // changes at a start, when the clock is set, and when keys are spelled differently
    TimePoint store_changed;  // when the counter store last went down or came back
    std::map<std::string, RuleEdition> rules;
    bool paces_by_origin = false;  // which rules pace a message follows from its login, its sender and its client
    bool learns = false;           // it wants to be told of the mail that is delivered
    bool has_feedback = false;     // and of how to find that mail in the MTA's log
    bool operator==(const LimiterEditions&) const = default;
};
BOOST_DESCRIBE_STRUCT(LimiterEditions, (), (run, store_changed, rules, paces_by_origin, learns, has_feedback))

// Reports bookkeeping that needs no verdict. An empty one serves as a probe.
struct Bookkeeping {
    static constexpr std::string_view name = "bookkeeping";
    using Reply = LimiterEditions;
    std::vector<Charge> refunds;
    // The tokens of AskReleases that got no reply. What they have charged is refunded, and if they have yet to be read,
    // they charge nothing. It is safe to repeat them.
    std::vector<std::string> withdrawn;
    // The backlog flags to renew, and those to clear.
    std::vector<CounterId> renewed;
    std::vector<DrainedCounter> drained;
};
BOOST_DESCRIBE_STRUCT(Bookkeeping, (), (refunds, withdrawn, renewed, drained))

// Has mail charged that was released while the milter was down.
struct CountReleases {
    static constexpr std::string_view name = "count_releases";
    using Reply = std::size_t;  // how many of them there was time for

    std::vector<HeldMail> mail;
};
BOOST_DESCRIBE_STRUCT(CountReleases, (), (mail))

// Tells of delivered mail to learn from. It is safe to repeat it.
struct ReportDeliveries {
    static constexpr std::string_view name = "deliveries";
    using Reply = std::size_t;  // likewise

    std::vector<SentMail> mail;
};
BOOST_DESCRIBE_STRUCT(ReportDeliveries, (), (mail))

// Tells how much mail waits for a key under a rule with freeze_backlog. The milter decides whether to freeze it.
struct ReportBacklog {
    static constexpr std::string_view name = "backlog";
    using Reply = bool;  // false if the rule is in doubt, so that it must be asked again later

    CounterId counter;
    TimePoint thawed;  // only mail that came after this was counted
    WaitingMail waiting;
    // The last of that mail.
    Message message;
    std::string id;
    std::string queue_id;
};
BOOST_DESCRIBE_STRUCT(ReportBacklog, (), (counter, thawed, waiting, message, id, queue_id))

}  // namespace mailweir

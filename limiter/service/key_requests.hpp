// The command line sends these requests to the milter's control socket, where KeyCommandHandler and
// CorrespondentCommandHandler answer them. Keys are as the operator typed them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "limiter/controls/directives.hpp"
#include "limiter/decision/explain.hpp"
#include "limiter/decision/learning.hpp"
#include "limiter/decision/usage.hpp"
#include "limiter/model/scope.hpp"

namespace mailweir {

struct UsageOfKey {
    std::vector<Usage> rows;
    std::vector<std::string> keys;      // those that the rows are for, which may have none
    std::vector<std::string> patterns;  // the other readings, whose counters AskCounters finds
};
BOOST_DESCRIBE_STRUCT(UsageOfKey, (), (rows, keys, patterns))

struct AskUsage {
    static constexpr std::string_view name = "usage_of_key";
    using Reply = UsageOfKey;
    std::string key;
};
BOOST_DESCRIBE_STRUCT(AskUsage, (), (key))

struct AskUsageOfKeys {
    static constexpr std::string_view name = "usage_of_keys";
    using Reply = std::vector<Usage>;

    std::vector<std::string> keys;  // as counters have them, and not as they are typed
};
BOOST_DESCRIBE_STRUCT(AskUsageOfKeys, (), (keys))

struct CounterMatches {
    std::vector<Usage> rows;  // of the counters that have usage, or mail waiting
    std::uint64_t next = 0;   // 0 at the end
    bool is_counted = true;   // whether any rule counts such keys
};
BOOST_DESCRIBE_STRUCT(CounterMatches, (), (rows, next, is_counted))

struct AskCounters {
    static constexpr std::string_view name = "counters";
    using Reply = CounterMatches;
    std::string pattern;  // as the milter has written it
    std::uint64_t cursor = 0;
};
BOOST_DESCRIBE_STRUCT(AskCounters, (), (pattern, cursor))

// The rows that AskCounters has for these keys. A caller that lists many keys keeps only their names in memory, and
// asks for their rows page by page.
struct AskCountersOfKeys {
    static constexpr std::string_view name = "counters_of_keys";
    using Reply = std::vector<Usage>;

    std::vector<std::string> keys;  // as counters have them
};
BOOST_DESCRIBE_STRUCT(AskCountersOfKeys, (), (keys))

// Asks which of these counters other domains' logins have used: see foreign_use.hpp.
struct AskForeignUse {
    static constexpr std::string_view name = "foreign_use";
    using Reply = std::set<CounterId>;
    std::set<CounterId> counters;  // with keys as they are typed
};
BOOST_DESCRIBE_STRUCT(AskForeignUse, (), (counters))

// Returns the freezes that hold the mail of a key as it is typed, its own first. The key may be a freeze's pattern.
struct AskFreezesOver {
    static constexpr std::string_view name = "freezes_over";
    using Reply = std::vector<Directive>;
    std::string key;
};
BOOST_DESCRIBE_STRUCT(AskFreezesOver, (), (key))

struct UsagePage {
    std::vector<Usage> fullest;
    std::uint64_t next = 0;  // 0 at the end
};
BOOST_DESCRIBE_STRUCT(UsagePage, (), (fullest, next))

struct AskTop {
    static constexpr std::string_view name = "top";
    using Reply = UsagePage;
    std::string rule;  // empty for all rules
    std::size_t keys = 0;
    std::uint64_t cursor = 0;
    Scope scope;
};
BOOST_DESCRIBE_STRUCT(AskTop, (), (rule, keys, cursor, scope))

struct AskExplanation {
    static constexpr std::string_view name = "explain";
    using Reply = Explanation;
    Message message;
};
BOOST_DESCRIBE_STRUCT(AskExplanation, (), (message))

// The outcome of a freeze, a thaw, a reset, or setting or unsetting an override.
struct KeyChange {
    Directive directive;        // what the milter recorded, with the key written in full
    bool was_in_force = false;  // whether the key was frozen already, or had an override under that rule
    std::uint64_t cleared = 0;  // how many counters a reset has found in use
    std::uint64_t back_offs_ended = 0;
    std::string frozen_by;  // another freeze that still covers a thawed key
    // If a thaw has also forgotten correspondents: how many, and since when they were gained.
    std::uint64_t forgotten = 0;
    std::optional<TimePoint> forgotten_since;
    // If the sidecar can tell: how many released messages a second freeze has stopped, and how many messages a thawed
    // key has in the queue.
    std::optional<std::uint64_t> stopped;
    std::optional<std::uint64_t> held;
    bool has_returned = false;  // the end of a temporary override has brought back the permanent one, `directive`
    std::set<std::string> spared_rules;  // the quotas that a reset has left as they are
};
BOOST_DESCRIBE_STRUCT(KeyChange, (),
                      (directive, was_in_force, cleared, back_offs_ended, frozen_by, forgotten, forgotten_since,
                       stopped, held, has_returned, spared_rules))

struct DirectiveGiven {
    std::vector<KeyChange> changes;  // several, if a pattern has ended several directives
    std::vector<std::string> warnings;
    std::uint64_t next = 0;  // if not 0, a reset has cleared only one page of counters, and must be repeated from here
};
BOOST_DESCRIBE_STRUCT(DirectiveGiven, (), (changes, warnings, next))

// A freeze, a thaw, an approval, a reset, or an override or its end.
struct GiveDirective {
    static constexpr std::string_view name = "directive";
    using Reply = DirectiveGiven;
    Directive directive;
    std::optional<Duration> lasting;
    std::uint64_t cursor = 0;
    Scope scope;  // the key must be in it; a longer key that it is part of may not be
    // For a reset: a rule that rejects and freezes nobody is a quota, such as a paid plan, and keeps its counters.
    bool spares_quotas = false;
};
BOOST_DESCRIBE_STRUCT(GiveDirective, (), (directive, lasting, cursor, scope, spares_quotas))

// Finds the freezes that a thaw would end, or if there is none makes one up for the key, and changes nothing. Each has
// its `began` set.
struct AskIncidents {
    static constexpr std::string_view name = "incidents";
    using Reply = std::vector<Directive>;

    std::string key;
    std::optional<Duration> since;  // how long ago they began, if the operator says so
    Scope scope;
};
BOOST_DESCRIBE_STRUCT(AskIncidents, (), (key, since, scope))

struct Forgotten {
    std::vector<std::string> patterns;  // the readings of the key
    std::uint64_t keys = 0;             // that have lost any correspondent
    std::uint64_t correspondents = 0;
    std::uint64_t next = 0;  // if not 0, the request must be repeated from here
};
BOOST_DESCRIBE_STRUCT(Forgotten, (), (patterns, keys, correspondents, next))

struct Forget {
    static constexpr std::string_view name = "forget";
    using Reply = Forgotten;

    std::string key;
    TimePoint since;
    std::uint64_t cursor = 0;
};
BOOST_DESCRIBE_STRUCT(Forget, (), (key, since, cursor))

// With neither mail nor peaks, it ends a run of these, and has held mail judged again.
struct Learn {
    static constexpr std::string_view name = "learn";
    using Reply = std::uint64_t;  // how many of the messages it has learnt from

    std::vector<SentMail> mail;
    std::vector<PastCharge> peaks;  // see earning.hpp
};
BOOST_DESCRIBE_STRUCT(Learn, (), (mail, peaks))

struct AskKnown {
    static constexpr std::string_view name = "known";
    using Reply = std::vector<RecipientSet>;  // for each message, the recipients that are its owner's correspondents

    std::vector<SentMail> mail;
};
BOOST_DESCRIBE_STRUCT(AskKnown, (), (mail))

struct DirectivePage {
    std::vector<Directive> directives;
    std::string next;  // the next request's `after`; empty at the end
};
BOOST_DESCRIBE_STRUCT(DirectivePage, (), (directives, next))

// Asks for those in force. Senders can get many keys frozen, so they come a page at a time.
struct AskDirectives {
    static constexpr std::string_view name = "directives";
    using Reply = DirectivePage;
    Directive::Kind kind = Directive::Kind::freeze;
    std::string after;
    Scope scope;
};
BOOST_DESCRIBE_STRUCT(AskDirectives, (), (kind, after, scope))

// Has the milter exchange directives with Redis now, and not within half a second.
struct ExchangeDirectives {
    static constexpr std::string_view name = "exchange_directives";
    using Reply = bool;
};
BOOST_DESCRIBE_STRUCT(ExchangeDirectives, (), ())

struct AskStoreTrouble {
    static constexpr std::string_view name = "store_trouble";
    using Reply = std::string;  // why the store is down, or empty while it is up
};
BOOST_DESCRIBE_STRUCT(AskStoreTrouble, (), ())

}  // namespace mailweir

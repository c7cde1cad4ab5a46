// A Rule is one [[rule]] of the config: which mail it applies to, its limits, and what it does past them. Rules is the
// whole set. Once it is in force only its directives change, so threads share it without a lock.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <boost/describe/enum.hpp>

#include "limiter/controls/directives.hpp"
#include "limiter/location/locator.hpp"
#include "limiter/model/limits.hpp"
#include "limiter/rules/condition.hpp"
#include "limiter/rules/identity.hpp"
#include "limiter/rules/overrides.hpp"
#include "limiter/rules/period.hpp"
#include "limiter/rules/priority.hpp"
#include "limiter/rules/release_hours.hpp"
#include "limiter/rules/source_limits.hpp"

namespace mailweir {

// From the mildest to the strictest.
enum class Action : std::uint8_t { quarantine, discard, tempfail, reject };
BOOST_DESCRIBE_ENUM(Action, quarantine, discard, tempfail, reject)

// A hold lasts until there is room (paced), for a set time (fixed), until an operator releases it (manual), or until
// its key is thawed (frozen). Only a directive causes the last.
enum class HoldKind : std::uint8_t { paced, fixed, manual, frozen };
BOOST_DESCRIBE_ENUM(HoldKind, paced, fixed, manual, frozen)

// A key's limits on count and recipients grow evenly, from a share of them at its first mail; or by steps that it
// earns, as limiter/decision/ramp_steps.hpp tells.
struct Ramp {
    Duration over{};
    unsigned from = whole_fine_percent / 10;
    std::vector<std::uint64_t> steps;
    bool operator==(const Ramp&) const = default;
};

// A key's limits on count and recipients are halved when its provider throttles, and grow back while it does not.
struct BackingOff {
    unsigned floor = 5;  // percent
    Duration step{};     // the least time between two raises

    bool operator==(const BackingOff&) const = default;
};

constexpr Duration usual_first_weeks = std::chrono::weeks(4);

// A rule's limits are a floor, and a key gets a multiple of its own busiest period: see limiter/decision/earning.hpp.
struct Earning {
    std::uint64_t times = 3;
    Duration over = std::chrono::days(90);
    std::optional<std::uint64_t> up_to;  // times the floor
    // For how long the keys of a new rule have the cap; without a value, for ever.
    std::optional<Duration> first_weeks = usual_first_weeks;
    bool operator==(const Earning&) const = default;
};

struct Rule {
    std::string name;
    bool always = false;  // it acts on all matching mail, and has no key, period or limits
    Per per;
    Period period;
    TimeZone zone;
    LimitSet limits;
    Per distinct;                       // the fields of its limits on values
    std::uint64_t min_deliveries = 20;  // with fewer outcomes in a period, a limit on a share does not apply
    std::optional<Ramp> ramp;
    std::optional<Earning> earn;
    std::optional<BackingOff> back_off;
    unsigned reserve = 0;  // percent: see limiter/decision/reserve.hpp
    Overrides overrides;
    std::string override_from;                        // a source's name
    std::shared_ptr<const SourceLimits> from_source;  // null until that has been read
    Condition when;
    Condition exempt;
    Action action = Action::tempfail;
    HoldKind hold = HoldKind::paced;
    Duration hold_for{};
    std::optional<Hours> release_hours;
    std::string release_hours_in_words;
    bool dry_run = false;
    std::string reply;
    std::string relay;
    bool diverts = false;  // the mail that it holds is not paced, and leaves by another relay than the default
    std::uint64_t freeze_after = 0;         // 0 for never
    std::optional<Amounts> freeze_backlog;  // each is `unlimited` if it is not set
    std::vector<std::string> on_freeze;     // a program and its arguments, if any
    unsigned warn_at = 0;                   // percent; 0 for never
    bool tells_postmaster = true;
    bool tells_user = false;

    [[nodiscard]] bool refuses() const { return action >= Action::tempfail; }
    [[nodiscard]] bool quarantines() const { return action == Action::quarantine; }
    [[nodiscard]] bool discards() const { return action == Action::discard; }
    [[nodiscard]] bool has_counters() const { return !always && !period.is_message(); }
    [[nodiscard]] bool paces() const { return quarantines() && hold == HoldKind::paced && !dry_run; }
    // If not, it limits only the keys that have an override.
    [[nodiscard]] bool has_own_limits() const { return !limits.finite().empty(); }
    // Whether it or one of its overrides, but for those at run time, has a limit on the metric.
    [[nodiscard]] bool may_limit(Metric metric) const;
    // Returns why an override or a source's row may not set this limit, or "".
    [[nodiscard]] std::string why_not_overridden(const LimitId& id) const;
    // Returns the window of its counters for a charge that is made now.
    [[nodiscard]] WindowShape window_at(TimePoint now) const {
        return {period.length, period.precision,
                period.unit ? std::optional(zone.end_of(*period.unit, now)) : std::nullopt};
    }
    // Whether the config or a source has an override for the key.
    [[nodiscard]] bool has_override_for(const std::string& key) const;
    // Whether it names a source that has never been read.
    [[nodiscard]] bool lacks_source() const;
    // Whether its source has a row for the key whose limits cannot be read.
    [[nodiscard]] bool has_unusable_row_for(const std::string& key) const {
        return from_source && from_source->has_unusable_row_for(key, per);
    }
    [[nodiscard]] bool freezes() const { return freeze_after > 0 || freeze_backlog; }
    // The recipients that `known` in its conditions lets it apply to.
    [[nodiscard]] RecipientKinds whom() const;
    [[nodiscard]] bool needs_login() const;
    [[nodiscard]] bool needs_providers() const;
    [[nodiscard]] bool counts_failures() const {
        return std::ranges::any_of(limits.others(), &LimitId::is_on_outcomes, &Limit::id);
    }
    // Returns the kinds of outcome for which its keys have a counter. That for failures also has the deliveries.
    [[nodiscard]] std::set<OutcomeKind> outcomes_counted() const;
    [[nodiscard]] bool asks_who_bounced() const { return when.bounced || exempt.bounced; }
    // Whether a log's line is enough to tell the key that backs off, without knowing whose mail it was.
    [[nodiscard]] bool goes_by_receiver() const;
    [[nodiscard]] bool backs_off_by_mail() const { return back_off && !goes_by_receiver(); }
    // Whether the message has a login, or else a sender that the rule can apply to.
    [[nodiscard]] bool may_apply_to_owner_of(const Message& message) const {
        return !message.user.empty() || (!message.sender.empty() && !needs_login());
    }
    [[nodiscard]] bool needs_zone() const { return period.unit || when.hours || exempt.hours || release_hours; }
    // Returns each field that its keys, its limits or its conditions on headers, missing values and locations read.
    [[nodiscard]] Per fields() const;
    [[nodiscard]] bool has_key_of_recipient() const;
    [[nodiscard]] bool depends_on_recipient() const;
    [[nodiscard]] bool depends_on_headers() const;
    [[nodiscard]] bool may_refuse_early() const { return refuses() && !dry_run && !depends_on_headers(); }

    // Until the headers are known, true means only that the rule may apply.
    [[nodiscard]] bool applies_to(const Origin& origin, bool headers_known) const;
    // Whether its `hours` let it apply at this time, and when that may next change.
    [[nodiscard]] bool applies_at(TimePoint now) const;
    [[nodiscard]] std::optional<TimePoint> next_change_of_hours(TimePoint now) const;
    // Whether it can apply to any mail that has the values of a key.
    [[nodiscard]] bool may_apply_to(const ValueOfField& value_of) const;
    [[nodiscard]] bool applies_to_recipient(const Origin& origin, const std::string& normal_recipient) const;
    // Whether the mail has all the values of a key for this recipient, or until the headers are known may have.
    [[nodiscard]] bool has_key_for(const Origin& origin, const std::string& normal_recipient, bool headers_known) const;
    bool operator==(const Rule&) const = default;
};

// What has led to a new set of rules.
enum class RuleChange : std::uint8_t { config, sources };

struct Rules {
    AddressOptions addresses;
    std::vector<Rule> list;
    std::vector<Priority> priorities;
    std::vector<Identity> identities;
    std::shared_ptr<Directives> directives = std::make_shared<Directives>();  // they outlast a reload
    ReleaseHours release_hours;                                               // of the list
    CorrespondentLimits correspondents;
    HashKey digest_key{};
    std::shared_ptr<Locator> locator;         // null without [geoip]
    Duration lifetime{};                      // the queue's
    std::vector<std::string> help_addresses;  // those of [notify] to: see limiter/decision/call_for_help.hpp
    bool has_feedback = false;                // the MTA's log is followed
    bool reads_reports = false;               // and so are delivery reports and complaints
    bool keeps_passed = false;                // the history has the mail of logins that passes at once
    // Returns a domain's provider if that is known now, and otherwise starts to look it up. Only the milter has one.
    std::function<ProviderSoFar(const std::string& domain, const ProviderNames&)> find_provider;

    // For a replay in which rules with `earn` are to limit keys sooner than new ones do.
    void set_first_weeks(Duration length) {
        for (Rule& rule : list)
            if (rule.earn) rule.earn->first_weeks = length;
    }

    [[nodiscard]] const Rule* find(std::string_view name) const;
    // Returns the key's limits, with the overrides from the config, a source and run time applied. `value_of` gives the
    // values that the key is made of.
    [[nodiscard]] LimitSet limits_for(const Rule& rule, const CounterId& counter, const ValueOfField& value_of) const;
    [[nodiscard]] LimitSet limits_for(const Rule& rule, const CounterId& counter) const {
        return limits_for(rule, counter, values_in(counter.key));
    }
    // Tells what sets one of those limits: "rule", "config", "run-time" or "source:NAME".
    [[nodiscard]] std::string origin_of_limit(const Rule& rule, const CounterId& counter, const LimitId& id) const;

    // Whether any rule or identity asks if mail is from the sendmail command.
    [[nodiscard]] bool depend_on_local() const;
    // Whether any rule asks who is known.
    [[nodiscard]] bool learns() const;
    // Whether any rule could ask which of this owner's recipients have bounced.
    [[nodiscard]] bool may_ask_who_bounced(const Message& message) const;
    // A thief's first mail fits the limits, so an incident is taken to begin one period before an operator sees it.
    [[nodiscard]] TimePoint start_of_incident(TimePoint seen) const;
    // Returns the key whose correspondents the message's recipients may be, or "" if no rule could ask that. Inbound
    // mail, which has no login and is only for own_domains, has none: see limiter/decision/answers.hpp.
    [[nodiscard]] std::string owner_to_learn(const Message& message) const;
    // Whether a rule that needs providers may apply to a message with this envelope.
    [[nodiscard]] bool needs_providers(const Message& envelope) const;
    // Whether it matters to any rule what becomes of this message's recipients.
    [[nodiscard]] bool follows_outcomes(const Message& message) const;
    // Fills in what [geoip] knows of the message's client.
    void locate(Message& message) const {
        if (locator && message.shows_place()) locator->locate(message);
    }
    // Whether an identity may name a login for this envelope, once its headers are known.
    [[nodiscard]] bool may_identify(const Message& envelope) const;
    // Returns why no mail can have a value of the field, or "".
    [[nodiscard]] std::string why_unknown(const KeyField& field) const;

    [[nodiscard]] std::vector<std::string> frozen_keys_of(const Message& message) const;
    // The headers that Message::headers needs, in lower case.
    [[nodiscard]] std::set<std::string> header_names() const;
    // Whether a message with this envelope could be held, whatever its headers are.
    [[nodiscard]] bool may_hold(const Message& envelope) const;
};

}  // namespace mailweir

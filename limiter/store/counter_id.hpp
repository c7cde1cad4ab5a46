// A CounterId names what a store keeps for one rule and key. Beside the rule's own counter, a key may have further
// ones, which are stored under the name "RULE/PURPOSE".
#pragma once

#include <algorithm>
#include <string>

#include <boost/describe/class.hpp>

#include "limiter/model/outcome_kind.hpp"

namespace mailweir {

struct CounterId {
    std::string rule;
    std::string key;

    [[nodiscard]] std::string_view rule_name() const { return std::string_view(rule).substr(0, rule.find('/')); }
    [[nodiscard]] CounterId of_rule() const { return {std::string(rule_name()), key}; }
    // The key's different values of a field.
    [[nodiscard]] CounterId of_distinct(std::string field) const {
        std::ranges::replace(field, ':', '=');  // in Redis, a colon ends the rule's name
        return {rule + '/' + field, key};
    }
    // limiter/decision/ramp_steps.hpp explains this one.
    [[nodiscard]] CounterId of_ramp_steps() const { return {rule + "/steps/ramp", key}; }
    // limiter/decision/facts.hpp explains the first, outcomes.hpp the second, and limiter/decision/freeze.hpp the other
    // three.
    [[nodiscard]] CounterId of_first_mail() const { return {rule + "/ramp", key}; }
    [[nodiscard]] CounterId of_outcomes(OutcomeKind kind = OutcomeKind::failed) const {
        if (kind == OutcomeKind::deferred) return {rule + "/deferrals", key};
        return {rule + (kind == OutcomeKind::complaint ? "/complaints" : "/failures"), key};
    }
    [[nodiscard]] CounterId of_offers() const { return {rule + "/offered", key}; }
    [[nodiscard]] CounterId of_excess() const { return {rule + "/held", key}; }
    [[nodiscard]] CounterId of_late_mail() const { return {rule + "/late", key}; }
    // limiter/decision/earning.hpp explains these two, and limiter/decision/dry_run.hpp the next two.
    [[nodiscard]] CounterId of_peaks(const std::string& of_what) const { return of_distinct("peaks=" + of_what); }
    [[nodiscard]] CounterId of_earning(const std::string& of_what) const { return of_distinct("earning=" + of_what); }
    [[nodiscard]] CounterId of_dry_run() const { return {rule + "/dry", key}; }
    [[nodiscard]] CounterId of_dry_run_log() const { return {rule + "/logged", key}; }
    // limiter/decision/reserve.hpp explains these two. An owner is named by a hash.
    [[nodiscard]] CounterId of_unreserved() const { return {rule + "/unreserved", key}; }
    [[nodiscard]] CounterId of_reserve(const std::string& owner) const { return {rule + "/reserve=" + owner, key}; }

    [[nodiscard]] bool is_of_reserve() const { return rule.find("/reserve=") != std::string::npos; }
    [[nodiscard]] bool is_of_rule() const { return rule.find('/') == std::string::npos; }
    [[nodiscard]] bool is_of_ramp() const { return rule.ends_with("/ramp"); }
    [[nodiscard]] bool is_of_peaks() const { return rule.find("/peaks=") != std::string::npos; }
    [[nodiscard]] bool is_of_earning() const { return rule.find("/earning=") != std::string::npos; }
    // Such a counter tells of the key's past, so a reset leaves it, and it is evicted late.
    [[nodiscard]] bool is_of_the_past() const { return is_of_ramp() || is_of_peaks() || is_of_earning(); }
    [[nodiscard]] bool is_of_outcomes() const {
        return rule.ends_with("/failures") || rule.ends_with("/complaints") || rule.ends_with("/deferrals");
    }

    auto operator<=>(const CounterId&) const = default;
};
BOOST_DESCRIBE_STRUCT(CounterId, (), (rule, key))

}  // namespace mailweir

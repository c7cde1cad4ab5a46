// ReleaseHours has the `release_hours` of all rules that have any. It stands apart from the rules because the sidecar,
// which has none, needs it too.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "common/base/calendar.hpp"

namespace mailweir {

struct ReleaseHours {
    struct OfRule {
        Hours hours;
        TimeZone zone;

        bool operator==(const OfRule&) const = default;
    };

    [[nodiscard]] bool has(const std::string& rule) const { return by_rule.contains(rule); }
    // Returns when the rule's hours begin, unless it has none or they are now.
    [[nodiscard]] std::optional<TimePoint> next_opening(const std::string& rule, TimePoint now) const {
        const auto found = by_rule.find(rule);
        if (found == by_rule.end() || found->second.hours.contains(now, found->second.zone)) return std::nullopt;
        return found->second.hours.next_change(now, found->second.zone);
    }

    bool operator==(const ReleaseHours&) const = default;

    std::map<std::string, OfRule> by_rule;
};

}  // namespace mailweir

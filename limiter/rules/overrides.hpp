// Overrides are the different limits that the config gives to particular keys of a rule. The most specific one wins.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "limiter/model/key_pattern.hpp"
#include "limiter/model/limits.hpp"

namespace mailweir {

class Overrides {
public:
    // Throws BadValue if no key of this `per` could match the pattern, or if an earlier one means the same and has
    // other limits.
    void add(std::string_view pattern, const LimitSet& limits, const Per& per, const AddressOptions& options);
    // Call this after the entries that name their keys themselves. Those win over the items of files, which follow.
    void begin_files();
    [[nodiscard]] bool has_files() const { return first_of_files_.has_value(); }
    // Notes an entry of the config in plain words, to show to an operator.
    void describe(std::string who, const LimitSet& limits) { described_.emplace_back(std::move(who), limits); }

    // Returns null if this key has no override. `value_of` gives the values that the key is made of.
    [[nodiscard]] const LimitSet* find(const std::string& key, const Per& per, const ValueOfField& value_of) const;
    [[nodiscard]] bool any_limits(Metric metric) const { return lowest_[metric] != unlimited; }
    [[nodiscard]] const std::vector<std::pair<std::string, LimitSet>>& described() const { return described_; }

    bool operator==(const Overrides&) const = default;

private:
    KeyPatterns patterns_;
    std::vector<LimitSet> limits_;  // for each pattern
    std::optional<std::size_t> first_of_files_;
    Amounts lowest_ = no_limits;
    std::vector<std::pair<std::string, LimitSet>> described_;
};

}  // namespace mailweir

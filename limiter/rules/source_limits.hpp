// SourceLimits are the limits that the rows of a source give to the keys of one rule. There may be very many, so a row
// for one key takes little more than that key.
#pragma once

#include <string>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "limiter/model/key_pattern.hpp"
#include "limiter/model/limits.hpp"

namespace mailweir {

class SourceLimits {
public:
    // Throws BadValue if no key of this `per` could match, or if an earlier row means the same and has other limits.
    void add(std::string_view pattern, const LimitSet& limits, const Per& per, const AddressOptions& options);

    // Notes a row whose limits cannot be read. Throws BadValue if its key cannot be read either.
    void add_unusable(std::string_view pattern, const Per& per, const AddressOptions& options);
    // Whether such a row may have been meant for the key.
    [[nodiscard]] bool has_unusable_row_for(const std::string& key, const Per& per) const;

    // Returns those of the most specific row, or null.
    [[nodiscard]] const LimitSet* find(const std::string& key, const Per& per, const ValueOfField& value_of) const;
    [[nodiscard]] bool any_limits(Metric metric) const { return limited_[metric] != 0; }

private:
    std::uint32_t number_of(const LimitSet& limits);

    boost::unordered_flat_map<std::string, std::uint32_t> by_key_;
    KeyPatterns patterns_;
    std::optional<KeyPatterns> unusable_;
    std::vector<std::uint32_t> of_patterns_;
    std::vector<LimitSet> plans_;  // each different one once
    std::map<LimitSet, std::uint32_t> plan_numbers_;
    Amounts limited_;
};

}  // namespace mailweir

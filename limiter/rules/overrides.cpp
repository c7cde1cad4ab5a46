#include "limiter/rules/overrides.hpp"

#include <algorithm>

#include "common/base/text.hpp"

namespace mailweir {

void Overrides::add(std::string_view pattern, const LimitSet& limits, const Per& per, const AddressOptions& options) {
    std::vector<KeyPattern> readings = readings_of(pattern, {per}, options);
    if (readings.empty()) throw BadValue(in_quotes(pattern) + " is not a key of this rule's per");
    for (KeyPattern& reading : readings) {
        if (const auto earlier = patterns_.position_of(reading)) {
            if (limits_[*earlier] == limits || earlier < first_of_files_) continue;
            throw BadValue(in_quotes(pattern) + " repeats the override for " + printable(reading.text()));
        }
        patterns_.add(std::move(reading));
        limits_.push_back(limits);
    }
    for (const Metric metric : all_metrics) lowest_[metric] = std::min(lowest_[metric], limits[metric]);
}

void Overrides::begin_files() {
    if (!has_files()) first_of_files_ = limits_.size();
}

const LimitSet* Overrides::find(const std::string& key, const Per& per, const ValueOfField& value_of) const {
    const auto found = patterns_.most_specific(key, per, value_of);
    return found ? &limits_[*found] : nullptr;
}

}  // namespace mailweir

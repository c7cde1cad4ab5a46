#include "limiter/rules/source_limits.hpp"

#include "common/base/failure.hpp"
#include "common/base/text.hpp"

namespace mailweir {

std::uint32_t SourceLimits::number_of(const LimitSet& limits) {
    const auto [plan, is_new] = plan_numbers_.try_emplace(limits, static_cast<std::uint32_t>(plans_.size()));
    if (is_new) plans_.push_back(limits);
    for (const Metric metric : all_metrics)
        if (limits[metric] != unlimited) limited_[metric] = 1;
    return plan->second;
}

void SourceLimits::add(std::string_view pattern, const LimitSet& limits, const Per& per,
                       const AddressOptions& options) {
    std::vector<KeyPattern> readings = readings_of(pattern, {per}, options);
    if (readings.empty()) throw BadValue(in_quotes(pattern) + " is not a key of the rule's per");
    const std::uint32_t plan = number_of(limits);
    for (KeyPattern& reading : readings) {
        std::uint32_t earlier = plan;
        if (auto key = reading.key(); key && reading.parts.size() == per.size()) {
            earlier = by_key_.try_emplace(std::move(*key), plan).first->second;
        } else if (const auto position = patterns_.position_of(reading)) {
            earlier = of_patterns_[*position];
        } else {
            patterns_.add(std::move(reading));
            of_patterns_.push_back(plan);
        }
        if (earlier != plan) throw BadValue(in_quotes(pattern) + " has other limits in an earlier row, which stand");
    }
}

const LimitSet* SourceLimits::find(const std::string& key, const Per& per, const ValueOfField& value_of) const {
    if (const auto found = by_key_.find(key); found != by_key_.end()) return &plans_[found->second];
    const auto position = patterns_.most_specific(key, per, value_of);
    return position ? &plans_[of_patterns_[*position]] : nullptr;
}

void SourceLimits::add_unusable(std::string_view pattern, const Per& per, const AddressOptions& options) {
    if (!unusable_) unusable_.emplace();
    for (KeyPattern& reading : readings_of(pattern, {per}, options))
        if (!unusable_->position_of(reading)) unusable_->add(std::move(reading));
}

bool SourceLimits::has_unusable_row_for(const std::string& key, const Per& per) const {
    return unusable_ && !by_key_.contains(key) && unusable_->most_specific(key, per, values_in(key));
}

}  // namespace mailweir

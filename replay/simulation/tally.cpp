#include "replay/simulation/tally.hpp"

#include <numeric>
#include <span>

#include "limiter/model/limits.hpp"

namespace mailweir::replay {
namespace {

constexpr std::size_t max_keys_kept = 100'000;

void add_peaks(const KeyTally& key, std::map<std::string, Distribution>& spreads) {
    if (key.overridden || key.peak.count == 0) return;
    for (const auto& [name, peak] : key.peaks()) spreads[name].add(peak);
}

}  // namespace

std::map<std::string, std::uint64_t> KeyTally::peaks() const {
    std::map<std::string, std::uint64_t> all = other_peaks;
    for (const Metric metric : all_metrics) all.emplace(LimitId::of(metric).name(), peak[metric]);
    return all;
}

std::uint64_t Effects::total() const {
    return std::accumulate(messages.begin(), messages.end(), std::uint64_t{0});
}

KeyTally& RuleTally::key(const std::string& name) {
    return keys_[name];
}

void RuleTally::make_room() {
    if (keys_.size() <= max_keys_kept) return;
    const std::vector<const NamedKey*> order = ranked(Metric::recipients);
    for (const NamedKey* named : std::span(order).subspan(max_keys_kept / 2)) {
        const KeyTally& key = named->second;
        ++dropped_;
        if (key.effects.first) ++dropped_affected_;
        add_peaks(key, dropped_peaks_);
        keys_.erase(keys_.find(named->first));
    }
}

std::vector<const RuleTally::NamedKey*> RuleTally::ranked(Metric metric) const {
    std::vector<const NamedKey*> order;
    for (const NamedKey& named : keys_) order.push_back(&named);
    const auto weight = [&](const NamedKey* named) {
        return std::pair(named->second.effects.total(), named->second.peak[metric]);
    };
    std::ranges::sort(order, [&](const NamedKey* a, const NamedKey* b) {
        return weight(a) != weight(b) ? weight(a) > weight(b) : a->first < b->first;
    });
    return order;
}

std::map<std::string, Distribution> RuleTally::spreads() const {
    std::map<std::string, Distribution> all = dropped_peaks_;
    for (const auto& [name, key] : keys_) add_peaks(key, all);
    return all;
}

std::uint64_t RuleTally::affected_key_count() const {
    const auto is_affected = [](const NamedKey& named) { return named.second.effects.first.has_value(); };
    return dropped_affected_ + static_cast<std::uint64_t>(std::ranges::count_if(keys_, is_affected));
}

void Tally::note(const CounterId& any_counter, Fate fate, TimePoint now, Noted& noted) {
    const CounterId counter = any_counter.of_rule();
    if (noted.empty()) ++totals_.stopped;
    const auto count_once = [&](const CounterId& as, Effects& effects) {
        if (!noted.emplace(as, fate).second) return;
        ++effects.messages.at(static_cast<std::size_t>(fate));
        keep_earliest(effects.first, now);
    };
    RuleTally& of_rule = rule(counter.rule);
    count_once({counter.rule, ""}, of_rule.effects);
    if (!counter.key.empty()) count_once(counter, of_rule.key(counter.key).effects);
}

void Tally::note_wait(const CounterId& any_counter, Duration wait) {
    const CounterId counter = any_counter.of_rule();
    const auto keep_longest = [&](Effects& effects) {
        effects.longest_wait = std::max(effects.longest_wait.value_or(wait), wait);
    };
    RuleTally& of_rule = rule(counter.rule);
    keep_longest(of_rule.effects);
    if (!counter.key.empty()) keep_longest(of_rule.key(counter.key).effects);
}

void Tally::note_freeze(const CounterId& counter, TimePoint now) {
    if (freezers_.emplace(counter.key, counter.rule).second) rule(counter.rule).key(counter.key).frozen_at = now;
    totals_.frozen_keys = freezers_.size();
}

void Tally::note_frozen_mail(const std::string& key, TimePoint now, Noted& noted) {
    note({freezers_.at(key), key}, Fate::frozen, now, noted);
}

}  // namespace mailweir::replay

#include "delayq/forecast/related_mail.hpp"

#include <boost/pending/disjoint_sets.hpp>

#include "limiter/rules/encoded_keys.hpp"

namespace mailweir {
namespace {

// The fields of a recipient are left out of each key, since a sampled message stands for others with other recipients.
std::vector<CounterId> counters_needed_by(const Entry& entry, const Rules& rules) {
    const Origin origin = origin_for_keys(rules, entry.envelope.message);
    std::vector<CounterId> counters{{"", entry.ordered_by}};
    const auto is_unmet = [&](const Rule& rule) {
        return std::ranges::any_of(entry.parts, [&](const Part& part) {
            return std::ranges::count(part.standing.unmet_rules, rule.name) > 0;
        });
    };
    for (const Rule& rule : rules.list) {
        if (!rule.has_counters() || rule.dry_run || !(rule.quarantines() || is_unmet(rule))) continue;
        Per per = rule.per;
        std::erase_if(per, [](const KeyField& field) { return field.is_of_recipient(); });
        const auto key = per.empty() ? std::optional<std::string>("") : key_of(per, origin, "");
        if (key && rule.applies_to(origin, true)) counters.push_back({rule.name, *key});
    }
    // Its holds may be from rules that have changed since.
    for (const Lane& lane : entry.lanes()) std::ranges::copy(lane.counters, std::back_inserter(counters));
    return counters;
}

}  // namespace

std::vector<bool> related_entries(const Rules& rules, const RunAhead& request) {
    const std::size_t entries = request.entries.size();
    std::vector<bool> is_related(entries, true);
    if (!request.wanted) return is_related;

    boost::disjoint_sets_with_storage<> families(entries);
    std::map<CounterId, std::size_t> first_needing;
    for (std::size_t i = 0; i < entries; ++i)
        for (CounterId& counter : counters_needed_by(request.entries[i], rules))
            families.union_set(first_needing.try_emplace(std::move(counter), i).first->second, i);
    std::set<std::size_t> wanted;
    for (const std::size_t i : *request.wanted)
        if (i < entries) wanted.insert(families.find_set(i));
    for (std::size_t i = 0; i < entries; ++i) is_related[i] = wanted.contains(families.find_set(i));
    return is_related;
}

}  // namespace mailweir

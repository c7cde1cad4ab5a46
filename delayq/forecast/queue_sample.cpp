// QueueSample::of(), which cuts the waiting mail into stretches and reads the first message of each.
#include <cmath>

#include <fmt/format.h>

#include "delayq/forecast/forecast.hpp"

namespace mailweir {
namespace {

// A forecast must not keep the scheduler, the milter or the caller for long.
constexpr std::size_t usual_stretches = 4000;
constexpr std::size_t max_groups = 20'000;

// The mail of one lane, or without one that of a class with timers.
struct Group {
    std::optional<LaneMove> lane;
    const absl::btree_set<PackedId>* ids = nullptr;
};

struct Cut {
    std::size_t group = 0;
    PackedId first;
    std::uint64_t messages = 0;
};

std::vector<Group> groups_in(ScheduleIndex& index, const std::function<bool(const Lane&)>& is_wanted) {
    std::vector<Group> groups;
    index.wait_store().visit_lanes([&](LaneMove place, const absl::btree_set<PackedId>& ids) {
        if (is_wanted(place.lane)) groups.push_back({std::move(place), &ids});
        return groups.size() <= max_groups;
    });
    for (const auto& [name, ids] : index.classes())
        if (groups.size() <= max_groups && (name.second == MailState::delayed || name.second == MailState::retrying))
            groups.push_back({std::nullopt, &ids});
    return groups;
}

// A stretch is as long as the mail before it, divided by this.
double divisor_for(const std::vector<Group>& groups) {
    constexpr double least = 0.125;
    const auto stretches = [&](double divisor) {
        double sum = 0;
        for (const Group& group : groups) {
            const auto size = static_cast<double>(group.ids->size());
            const double singles = std::max(std::min(divisor, size), 1.0);
            sum += singles + std::max(std::log(size / singles), 0.0) / std::log1p(1 / divisor);
        }
        return sum;
    };
    double divisor = usual_stretches;
    while (divisor > least && stretches(divisor) > usual_stretches) divisor /= 2;
    return divisor;
}

std::vector<Cut> cut_into_stretches(const std::vector<Group>& groups, std::vector<QueueSample::Position>* positions) {
    const double divisor = divisor_for(groups);
    std::vector<Cut> cuts;
    std::size_t messages = 0;
    for (const Group& group : groups) messages += group.ids->size();
    if (positions != nullptr) positions->reserve(messages);
    for (std::size_t g = 0; g < groups.size(); ++g) {
        std::size_t before = 0;
        std::size_t length = 0;
        for (const PackedId id : *groups[g].ids) {
            if (length == 0 || cuts.back().messages == length) {
                cuts.push_back({g, id});
                length = std::max<std::size_t>(static_cast<std::size_t>(static_cast<double>(before) / divisor), 1);
            }
            if (positions != nullptr)
                positions->push_back({id, static_cast<std::uint32_t>(cuts.size() - 1),
                                      static_cast<std::uint32_t>(cuts.back().messages)});
            ++cuts.back().messages;
            ++before;
        }
    }
    return cuts;
}

// A message can wait in thousands of lanes, so its parts are sorted by lane once.
std::map<std::optional<Lane>, RecipientSet> recipients_by_lane(const Entry& entry) {
    std::map<std::optional<Lane>, RecipientSet> by_lane;
    for (const auto& [recipients, standing] : entry.parts) {
        if (!standing.is_moving()) continue;
        RecipientSet& there = by_lane[standing.has_timer() ? std::nullopt : std::optional(entry.lane_of(standing))];
        there = joined(there, recipients);
    }
    return by_lane;
}

}  // namespace

QueueSample QueueSample::of(Queue& queue, const Options& options) {
    QueueSample sample{
        .request = {.leaving = options.leaving, .clock = queue.clock(), .lifetime = queue.settings().lifetime},
        .paused = queue.messages().paused()};
    sample.request.wants_only_expiry = !options.has_positions;
    const auto has_relay = [&](const Lane& lane) {
        const Relay* relay = queue.relay_of(lane.route);
        return relay != nullptr && !options.relays_down.contains(relay->name);
    };
    std::vector<Group> groups;
    std::vector<Cut> cuts;
    queue.schedule().look_at_index([&](ScheduleIndex& index) {
        groups = groups_in(index, has_relay);
        if (groups.size() > max_groups) {
            sample.trouble = fmt::format("mail waits in more than {} lines", max_groups);
            return;
        }
        cuts = cut_into_stretches(groups, options.has_positions ? &sample.positions : nullptr);
        std::set<CounterId> counters;
        for (const Group& group : groups)
            if (group.lane) sample.request.lanes.push_back(*group.lane);
        for (const LaneMove& place : sample.request.lanes)
            counters.insert(place.lane.counters.begin(), place.lane.counters.end());
        sample.request.shares = index.wait_store().copy_shares(counters);
    });

    std::map<PackedId, std::vector<std::size_t>> cuts_by_first;
    for (std::size_t i = 0; i < cuts.size(); ++i) cuts_by_first[cuts[i].first].push_back(i);
    const auto firsts = std::views::keys(cuts_by_first);
    std::vector<Entry>& entries = sample.request.entries = queue.schedule().get_all({firsts.begin(), firsts.end()});
    // A stretch whose first message has just gone keeps no recipients, and so has no outlook.
    sample.request.stretches.resize(entries.empty() ? 0 : cuts.size());
    if (entries.empty()) sample.positions.clear();
    for (std::uint32_t at = 0; at < entries.size(); ++at) {
        auto by_lane = recipients_by_lane(entries[at]);
        for (const std::size_t i : cuts_by_first.at(PackedId(entries[at].id()))) {
            const std::optional<LaneMove>& place = groups[cuts[i].group].lane;
            sample.request.stretches[i] = {at, std::move(by_lane[place ? std::optional(place->lane) : std::nullopt]),
                                           cuts[i].messages};
        }
        // The run needs none of these, which are most of an entry's bytes.
        entries[at].tags.clear();
        entries[at].attempts.clear();
        entries[at].envelope.way_in = {};
    }
    if (options.wanted.empty()) return sample;
    std::set<std::uint32_t>& wanted = sample.request.wanted.emplace();
    for (const Position& position : sample.positions)
        if (std::ranges::binary_search(options.wanted, position.id))
            wanted.insert(sample.request.stretches[position.stretch].sample);
    return sample;
}

}  // namespace mailweir

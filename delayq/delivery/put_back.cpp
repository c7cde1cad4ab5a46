#include "delayq/delivery/put_back.hpp"

namespace mailweir {
namespace {

struct Change {
    const HeldRecipients* held;
    Standing before;
    Standing after;
};

std::vector<Change> add_holds(Entry& entry, const std::vector<HeldRecipients>& held, const RecipientSet& waiting,
                              TimePoint now, QueueTime clock) {
    std::vector<RecipientSet> groups;
    groups.reserve(held.size());
    for (const HeldRecipients& group : held) groups.push_back(common_to(group.recipients, waiting));
    std::vector<Change> changes;
    entry.change(groups, [&](std::size_t group, Standing& standing) {
        Change& change = changes.emplace_back(Change{&held[group], standing});
        standing.hold(held[group], now, clock);
        change.after = standing;
    });
    return changes;
}

}  // namespace

const CounterId& gate_in(const Turn& turn, const Lane& lane) {
    const auto gate = std::ranges::find_if(lane.counters, [&](const CounterId& at) { return turn.gates.contains(at); });
    return gate == lane.counters.end() ? lane.counters.front() : *gate;
}

void put_back(Queue& queue, const Delivery& delivery, const ReleaseVerdict& answer, TimePoint now) {
    std::optional<Entry> entry;
    std::vector<Change> changes;
    despite_conflicts([&] {
        entry = queue.schedule().get(delivery.turn.id);
        if (!entry) return;
        const RecipientSet waiting = common_to(delivery.recipients, entry->recipients([&](const Standing& standing) {
            return standing.phase == Phase::in_lane && !standing.returning &&
                   standing.by_operator == delivery.standing.by_operator;
        }));
        const bool is_stranded = !answer.stranded.empty() && !waiting.empty();
        if (is_stranded) queue.strand(*entry, waiting, answer.stranded);
        changes = add_holds(*entry, answer.verdict.held, waiting, now, queue.clock());
        entry->reserved = answer.reserved;
        if (is_stranded || !answer.reserved.empty() ||
            std::ranges::any_of(changes, [](const Change& change) { return change.after != change.before; }))
            queue.save(*entry);
    });
    if (!entry) return;
    for (const auto& [held, before, after] : changes) {
        for (std::size_t i = before.holds.size(); i < after.holds.size(); ++i)
            if (after.holds[i].reserve_of.empty())
                queue.log(LogLevel::info, "hold", *entry, held->recipients, hold_fields(after.holds[i]));
        if (after.phase == Phase::in_lane)
            queue.schedule().wait_queue().wait(delivery.turn, entry->lane_of(after), held->holds,
                                               entry->envelope.arrived, now);
    }
}

}  // namespace mailweir

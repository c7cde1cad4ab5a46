#include "delayq/scheduler/schedule_index.hpp"

#include "spool/spool_name.hpp"

namespace mailweir {
namespace {

template <class Time>
std::vector<PackedId> first_ids(const absl::btree_set<std::pair<Time, PackedId>>& by_time, Time until,
                                std::size_t wanted) {
    std::vector<PackedId> ids;
    for (const auto& [time, id] : by_time) {
        if (time > until || ids.size() == wanted) break;
        ids.push_back(id);
    }
    return ids;
}

bool is_in_lane(const std::optional<IndexedEntry>& entry, const Lane& lane) {
    return entry && std::ranges::binary_search(entry->mail_class->lanes, lane);
}

}  // namespace

MailClass MailClass::of(const Entry& entry) {
    const std::set<Lane> lanes = entry.lanes();
    return {{lanes.begin(), lanes.end()}, entry.tags, entry.lifetime};
}

IndexedEntry IndexedEntry::of(const Entry& entry, std::int64_t class_number) {
    return {.id = PackedId(entry.id()),
            .class_number = class_number,
            .mail_class = std::make_shared<MailClass>(MailClass::of(entry)),
            .state = counted_state(entry),
            .due = entry.due(),
            .birth = entry.birth(),
            .size = SpoolName::size_in(entry.file),
            .arrived = entry.envelope.arrived};
}

// An entry keeps its place in the lanes that it stays in, or their gates would open for nothing.
void ScheduleIndex::change(const std::optional<IndexedEntry>& before, const std::optional<IndexedEntry>& after) {
    if (before) remove(*before);
    if (after) {
        add(*after);
        for (const Lane& lane : after->mail_class->lanes)
            if (!is_in_lane(before, lane)) wait_store_.join(lane, after->id, after->arrived);
    }
    if (!before) return;
    for (const Lane& lane : before->mail_class->lanes)
        if (!is_in_lane(after, lane)) wait_store_.leave(lane, before->id);
}

// New mail sorts last, so each insertion has that as its hint.
void ScheduleIndex::add(const IndexedEntry& entry) {
    if (!has_class(entry.class_number))
        for (const Tag tag : entry.mail_class->tags) tagged_classes_.emplace(tag, entry.class_number);
    absl::btree_set<PackedId>& members = classes_[{entry.class_number, entry.state}];
    InState& state = states_[entry.state];
    if (members.empty() || entry.id < *members.begin()) {
        if (!members.empty()) state.oldest_ids.erase(*members.begin());
        state.oldest_ids.insert(entry.id);
    }
    members.insert(members.end(), entry.id);
    ++state.messages;
    state.size += entry.size;
    if (entry.due) timers_.insert(timers_.end(), {*entry.due, entry.id});
    if (!entry.birth) return;
    auto& births = births_[entry.mail_class->lifetime];
    births.insert(births.end(), {*entry.birth, entry.id});
}

void ScheduleIndex::remove(const IndexedEntry& entry) {
    absl::btree_set<PackedId>& members = classes_[{entry.class_number, entry.state}];
    InState& state = states_[entry.state];
    members.erase(entry.id);
    if (state.oldest_ids.erase(entry.id) > 0 && !members.empty()) state.oldest_ids.insert(*members.begin());
    --state.messages;
    state.size -= entry.size;
    if (members.empty()) classes_.erase({entry.class_number, entry.state});
    if (!has_class(entry.class_number))
        for (const Tag tag : entry.mail_class->tags) tagged_classes_.erase({tag, entry.class_number});
    if (entry.due) timers_.erase({*entry.due, entry.id});
    if (!entry.birth) return;
    auto& births = births_[entry.mail_class->lifetime];
    births.erase({*entry.birth, entry.id});
    if (births.empty()) births_.erase(entry.mail_class->lifetime);
}

std::ranges::subrange<ScheduleIndex::Classes::const_iterator> ScheduleIndex::states_of(
    std::int64_t class_number) const {
    return {classes_.lower_bound({class_number, MailState()}), classes_.lower_bound({class_number + 1, MailState()})};
}

bool ScheduleIndex::has_class(std::int64_t number) const {
    return !states_of(number).empty();
}

void ScheduleIndex::clear() {
    wait_store_.clear();
    classes_.clear();
    tagged_classes_.clear();
    timers_.clear();
    births_.clear();
    states_.clear();
}

std::vector<PackedId> ScheduleIndex::due_by(TimePoint now, std::size_t wanted) const {
    return first_ids(timers_, now, wanted);
}

std::vector<PackedId> ScheduleIndex::outlived(QueueTime clock, Duration lifetime, std::size_t wanted) const {
    std::vector<PackedId> ids;
    for (const auto& [own, births] : births_)
        std::ranges::copy(first_ids(births, clock - own.value_or(lifetime), wanted - ids.size()),
                          std::back_inserter(ids));
    return ids;
}

std::optional<std::vector<PackedId>> ScheduleIndex::after(PackedId id, const std::vector<Tag>& tags,
                                                          std::size_t wanted) const {
    constexpr std::size_t too_many_classes = 20000;  // each batch looks into every one
    absl::btree_set<PackedId> first;
    for (const Tag tag : tags) {
        const std::vector<std::int64_t> numbers = classes_with(tag, too_many_classes);
        if (numbers.size() == too_many_classes) return std::nullopt;
        for (const std::int64_t number : numbers)
            for (const auto& [state, members] : states_of(number))
                for (auto next = members.upper_bound(id); next != members.end(); ++next) {
                    if (first.size() == wanted && *first.rbegin() < *next) break;
                    first.insert(*next);
                    if (first.size() > wanted) first.erase(std::prev(first.end()));
                }
    }
    return std::vector(first.begin(), first.end());
}

std::vector<std::int64_t> ScheduleIndex::classes_with(Tag tag, std::size_t most) const {
    std::vector<std::int64_t> numbers;
    for (auto next = tagged_classes_.lower_bound({tag, INT64_MIN});
         next != tagged_classes_.end() && next->first == tag && numbers.size() < most; ++next)
        numbers.push_back(next->second);
    return numbers;
}

std::uint64_t ScheduleIndex::count_with(Tag tag) const {
    std::uint64_t count = 0;
    for (const std::int64_t number : classes_with(tag, SIZE_MAX))
        for (const auto& [state, members] : states_of(number)) count += members.size();
    return count;
}

std::optional<TimePoint> ScheduleIndex::next_due() const {
    return timers_.empty() ? std::nullopt : std::optional(timers_.begin()->first);
}

Totals ScheduleIndex::totals() const {
    Totals totals;
    for (const auto& [state, mail] : states_)
        if (mail.messages > 0) totals[state] = {mail.messages, mail.size, mail.oldest_ids.begin()->text()};
    return totals;
}

}  // namespace mailweir

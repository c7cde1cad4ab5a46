#include "delayq/backend/shared/schedule_copy.hpp"

#include "common/storage/record.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {

void ScheduleCopy::put(const Entry& entry) {
    IndexedEntry after = IndexedEntry::of(entry, 0);
    std::vector<ShareId> shares = SpoolName::parse(entry.file).value_or(SpoolName()).shares;
    auto& of_class = *classes_.try_emplace(pack(*after.mail_class) + pack(shares)).first;
    if (of_class.second.members == 0) of_class.second = {++last_number_, after.mail_class, std::move(shares)};
    ++of_class.second.members;
    after.class_number = of_class.second.number;
    shares_.add(after.size, of_class.second.shares);

    const Row row{&of_class,
                  after.due.value_or(TimePoint::min()),
                  after.birth.value_or(QueueTime::min()),
                  signature_of(entry.envelope),
                  after.size & (UINT64_MAX >> 8U),
                  after.state};
    const auto [place, is_new] = rows_.try_emplace(after.id, row);
    if (is_new) return index_.change(std::nullopt, after);
    index_.change(indexed(after.id, place->second), after);
    release(std::exchange(place->second, row));
}

void ScheduleCopy::remove(PackedId id) {
    const auto found = rows_.find(id);
    if (found == rows_.end()) return;
    index_.change(indexed(id, found->second), std::nullopt);
    release(found->second);
    rows_.erase(found);
}

void ScheduleCopy::clear() {
    index_.clear();
    rows_.clear();
    classes_.clear();
    shares_ = {};
}

std::vector<PackedId> ScheduleCopy::after(PackedId id, const Probe& probe, std::size_t wanted) const {
    std::vector<PackedId> ids;
    for (auto next = rows_.upper_bound(id); next != rows_.end() && ids.size() < wanted; ++next)
        if (probe.finds(next->second.signature)) ids.push_back(next->first);
    return ids;
}

IndexedEntry ScheduleCopy::indexed(PackedId id, const Row& row) {
    return {.id = id,
            .class_number = row.of_class->second.number,
            .mail_class = row.of_class->second.mail_class,
            .state = row.state,
            .due = row.due == TimePoint::min() ? std::nullopt : std::optional(row.due),
            .birth = row.birth == QueueTime::min() ? std::nullopt : std::optional(row.birth),
            .size = row.size};
}

void ScheduleCopy::release(const Row& row) {
    shares_.remove(row.size, row.of_class->second.shares);
    if (--row.of_class->second.members == 0) classes_.erase(classes_.find(row.of_class->first));
}

}  // namespace mailweir

// A ScheduleCopy is one node's copy, in memory, of the shared schedule. It is a ScheduleIndex, with what that was last
// told of each entry, since another node's change comes without the entry's past. It does no I/O and takes no lock.
#pragma once

#include <unordered_map>

#include "delayq/scheduler/schedule_index.hpp"
#include "spool/shares.hpp"

namespace mailweir {

class ScheduleCopy {
public:
    // It is safe to repeat either.
    void put(const Entry& entry);
    void remove(PackedId id);
    void clear();

    ScheduleIndex& index() { return index_; }
    [[nodiscard]] bool contains(PackedId id) const { return rows_.contains(id); }
    // Up to `wanted` IDs after this one that the probe finds, in the order of arrival.
    [[nodiscard]] std::vector<PackedId> after(PackedId id, const Probe& probe, std::size_t wanted) const;
    // Returns "" if there is no entry.
    [[nodiscard]] std::string newest_id() const { return rows_.empty() ? "" : rows_.rbegin()->first.text(); }
    [[nodiscard]] const Shares& shares() const { return shares_; }

private:
    struct Class {
        std::int64_t number = 0;
        std::shared_ptr<const MailClass> mail_class;
        std::vector<ShareId> shares;
        std::uint64_t members = 0;
    };
    using Classes = std::unordered_map<std::string, Class>;  // by the packed class and shares
    // There is one for each message, so a time that is not set is kept as the least there is.
    struct Row {
        Classes::value_type* of_class = nullptr;
        TimePoint due = TimePoint::min();
        QueueTime birth = QueueTime::min();
        Signature signature = 0;
        Bytes size : 56 = 0;
        MailState state : 8 {};
    };

    static IndexedEntry indexed(PackedId id, const Row& row);
    void release(const Row& row);

    ScheduleIndex index_;
    absl::btree_map<PackedId, Row> rows_;
    Classes classes_;
    std::int64_t last_number_ = 0;
    Shares shares_;
};

}  // namespace mailweir

// The ScheduleIndex knows, in memory, all that is needed to choose among held messages without reading one: their
// lanes, timers, ages, states and tags. It does no I/O, and returns only IDs.
//
// Most mail of a large backlog has the very same lanes and tags. Such messages form a class, and tags lead to classes,
// so a message costs the same however many tags it has.
#pragma once

#include <absl/container/btree_map.h>

#include <memory>

#include "delayq/model/signature.hpp"
#include "delayq/model/totals.hpp"
#include "delayq/scheduler/wait_store.hpp"

namespace mailweir {

// What the messages of a class have in common. Its described members are a stored format.
struct MailClass {
    std::vector<Lane> lanes;  // sorted
    std::vector<Tag> tags;    // sorted
    std::optional<Duration> lifetime;

    static MailClass of(const Entry& entry);
    bool operator==(const MailClass&) const = default;
};
BOOST_DESCRIBE_STRUCT(MailClass, (), (lanes, tags, lifetime))

// What the index is told of an entry.
struct IndexedEntry {
    PackedId id;
    std::int64_t class_number = 0;  // the same for all entries of a class, and for no other
    std::shared_ptr<const MailClass> mail_class;
    MailState state{};
    std::optional<TimePoint> due;
    std::optional<QueueTime> birth;
    Bytes size = 0;
    TimePoint arrived;

    static IndexedEntry of(const Entry& entry, std::int64_t class_number);
};

class ScheduleIndex {
public:
    // The members of each class, by its number and their state.
    using Classes = absl::btree_map<std::pair<std::int64_t, MailState>, absl::btree_set<PackedId>>;

    // Either may be missing, for an entry that is new or gone. `before` must be what the index was last told, since it
    // keeps no copy.
    void change(const std::optional<IndexedEntry>& before, const std::optional<IndexedEntry>& after);
    void clear();

    // Each of these returns at most `wanted` IDs, as its namesake in Schedule orders them.
    [[nodiscard]] std::vector<PackedId> due_by(TimePoint now, std::size_t wanted) const;
    [[nodiscard]] std::vector<PackedId> outlived(QueueTime clock, Duration lifetime, std::size_t wanted) const;
    // This returns nothing at all if a tag is in so many classes that it is quicker to read the whole schedule.
    [[nodiscard]] std::optional<std::vector<PackedId>> after(PackedId id, const std::vector<Tag>& tags,
                                                             std::size_t wanted) const;

    [[nodiscard]] std::uint64_t count_with(Tag tag) const;
    [[nodiscard]] bool has_class(std::int64_t number) const;
    [[nodiscard]] std::optional<TimePoint> next_due() const;
    [[nodiscard]] bool has_aging_mail() const { return !births_.empty(); }
    // It leaves out when the oldest messages arrived.
    [[nodiscard]] Totals totals() const;
    [[nodiscard]] const Classes& classes() const { return classes_; }
    [[nodiscard]] std::ranges::subrange<Classes::const_iterator> states_of(std::int64_t class_number) const;
    // The numbers of up to `most` classes that have the tag.
    [[nodiscard]] std::vector<std::int64_t> classes_with(Tag tag, std::size_t most) const;
    WaitStore& wait_store() { return wait_store_; }

private:
    struct InState {
        absl::btree_set<PackedId> oldest_ids;  // of each class
        std::uint64_t messages = 0;
        Bytes size = 0;
    };

    // These leave the lanes alone.
    void add(const IndexedEntry& entry);
    void remove(const IndexedEntry& entry);

    WaitStore wait_store_;
    Classes classes_;
    absl::btree_set<std::pair<Tag, std::int64_t>> tagged_classes_;
    absl::btree_set<std::pair<TimePoint, PackedId>> timers_;
    std::map<std::optional<Duration>, absl::btree_set<std::pair<QueueTime, PackedId>>> births_;  // by own lifetime
    std::map<MailState, InState> states_;
};

}  // namespace mailweir

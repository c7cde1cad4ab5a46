#include "delayq/backend/local/local_schedule.hpp"

#include <utility>

namespace mailweir {

std::optional<Entry> LocalSchedule::get(const std::string& id) {
    const StoredEntry* stored = find(id);
    return stored != nullptr ? std::optional(stored->entry) : std::nullopt;
}

std::vector<Entry> LocalSchedule::get_all(const std::vector<PackedId>& ids) {
    std::vector<Entry> entries;
    for (const PackedId id : ids)
        if (std::optional<StoredEntry> stored = table_.read(id.text())) entries.push_back(std::move(stored->entry));
    return entries;
}

const StoredEntry* LocalSchedule::find(const std::string& id) {
    if (const StoredEntry* known = cache_.find(id)) return known;
    std::optional<StoredEntry> stored = table_.read(id);
    return stored ? cache_.add(std::move(*stored)) : nullptr;
}

void LocalSchedule::add_to_transaction(const std::function<void()>& work) {
    if (std::exchange(is_at_work_, true)) return work();
    try {
        database_.transact_lazily(work);
    } catch (...) {
        roll_back();
        throw;
    }
    is_at_work_ = false;
}

void LocalSchedule::end_transaction() {
    if (is_at_work_) return;
    try {
        database_.commit();
    } catch (...) {
        roll_back();
        throw;
    }
    uncommitted_.clear();
}

void LocalSchedule::roll_back() {
    database_.roll_back();
    for (; !uncommitted_.empty(); uncommitted_.pop_back())
        index_.change(uncommitted_.back().after, uncommitted_.back().before);
    cache_.clear();
    has_rolled_back_ = true;
    is_at_work_ = is_lazy_ = false;
}

void LocalSchedule::transact(const std::function<void()>& work) {
    end_transaction();
    add_to_transaction(work);
    end_transaction();
}

void LocalSchedule::transact_lazily(const std::function<void()>& work) {
    constexpr std::size_t max_uncommitted = 32;
    if (has_rolled_back_) repeat_lost_removals();
    is_lazy_ = true;
    add_to_transaction(work);
    is_lazy_ = false;
    if (removed_.size() >= max_uncommitted) commit();
}

void LocalSchedule::commit() {
    if (has_rolled_back_) repeat_lost_removals();
    end_transaction();
    removed_.clear();
}

// Their messages are gone, and would be reported as vanished.
void LocalSchedule::repeat_lost_removals() {
    transact([this] {
        for (const std::string& id : removed_) forget({.envelope = {.id = id}});
    });
    removed_.clear();
    has_rolled_back_ = false;
}

void LocalSchedule::put(Entry& entry) {
    if (is_lazy_ && entry.parts.empty()) removed_.push_back(entry.id());
    transact([&] {
        std::optional<IndexedEntry> before;
        if (const StoredEntry* old = find(entry.id())) before = IndexedEntry::of(old->entry, old->class_number);
        cache_.erase(entry.id());
        std::optional<IndexedEntry> after;
        if (entry.parts.empty()) {
            table_.remove(entry.id());
        } else {
            after = IndexedEntry::of(entry, before ? before->class_number : 0);
            if (!before || *before->mail_class != *after->mail_class)
                after->class_number = table_.number_of(*after->mail_class);
            table_.write(entry, *after);
        }
        index_.change(before, after);
        uncommitted_.push_back({before, std::move(after)});
        if (before && !index_.has_class(before->class_number)) table_.remove_class(before->class_number);
    });
}

void LocalSchedule::forget(Entry entry) {
    entry.parts.clear();
    put(entry);
}

std::vector<Entry> LocalSchedule::due_by(TimePoint now) {
    return table_.read(index_.due_by(now, ScheduleTable::max_entries));
}

std::vector<Entry> LocalSchedule::outlived(Duration lifetime) {
    return table_.read(index_.outlived(clock_, lifetime, ScheduleTable::max_entries));
}

std::vector<Entry> LocalSchedule::after(const std::string& id, const std::vector<Tag>& tags) {
    const auto ids = index_.after(PackedId::cut(id), tags, ScheduleTable::max_entries);
    return ids ? table_.read(*ids) : table_.after(id);
}

std::string LocalSchedule::tag_edition() {
    Rows row = database_.query("SELECT tag_edition FROM state");
    return row.next() ? row.text(0) : "";
}

void LocalSchedule::set_tag_edition(const std::string& edition) {
    database_.run("UPDATE state SET tag_edition = ?1 WHERE tag_edition IS NOT ?1", edition);
}

Totals LocalSchedule::totals() {
    Totals totals = index_.totals();
    for (auto& [state, backlog] : totals) backlog.oldest_arrived = table_.arrival_of(backlog.oldest_id);
    return totals;
}

void LocalSchedule::fail_on_stale_turn() const {
    throw DamagedDatabase("the schedule has a turn for a message that is not waiting");
}

void LocalSchedule::advance_clock(Duration elapsed) {
    // With nothing to age it may as well stand still, and spare an idle disk.
    if (!index_.has_aging_mail()) return;
    clock_ += elapsed;
    if (clock_ - saved_clock_ < std::chrono::seconds(10)) return;
    database_.run("UPDATE state SET clock = ?", clock_);
    saved_clock_ = clock_;
}

bool LocalSchedule::is_whole() {
    return database_.query("SELECT 1 FROM state WHERE whole").next();
}

void LocalSchedule::mark_whole() {
    database_.run("UPDATE state SET whole = 1");
}

}  // namespace mailweir

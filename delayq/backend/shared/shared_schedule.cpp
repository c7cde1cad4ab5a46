#include "delayq/backend/shared/shared_schedule.hpp"

#include <span>

#include "common/storage/record.hpp"

namespace mailweir {
namespace {

constexpr std::size_t entries_in_batch = 200;

}  // namespace

void SharedSchedule::catch_up() {
    const Lock lock(mutex_);
    const TimePoint start = now();
    while (!(read_entries() && read_changes()))
        if (std::chrono::abs(now() - start) > std::chrono::milliseconds(250)) throw ScheduleNotRead();
}

// Entries that change meanwhile may be read in either state, since their changes follow.
bool SharedSchedule::read_entries() {
    if (!stamp_) {
        if (table_.migrate_some()) return false;
        stamp_ = table_.new_stamp();
        cursor_ = SharedTable::first_page;
        copy_.clear();
        is_begun_ = true;
    }
    if (!cursor_) return true;
    SharedTable::Page page = table_.scan(*cursor_);
    for (const Entry& entry : page.entries) copy_.put(entry);
    cursor_ = std::move(page.cursor);
    if (cursor_ != SharedTable::first_page) {
        // Redis keeps changes only for a while, so they are followed from the start.
        while (stamp_ && stamp_ < script_.edition() && !read_changes()) {
        }
        return false;
    }
    cursor_.reset();
    copy_.index().wait_store().stagger_openings(now());
    return true;
}

bool SharedSchedule::read_changes() {
    SharedTable::Changes changes = table_.changes_after(stamp_.value_or(0));
    for (const auto& item : changes.items) {
        const auto* row = std::get_if<SharedTable::Row>(&item);
        if (row == nullptr)
            take_news(std::get<std::string>(item));
        else if (row->entry)
            copy_.put(*row->entry);
        else
            copy_.remove(PackedId(row->id));
    }
    stamp_ = changes.stamp;
    turns_taken_ = changes.turns_taken;
    turns_ = std::move(changes.turns);
    return changes.is_all;
}

void SharedSchedule::take_news(const std::string& text) {
    if (text.starts_with(name_)) return;
    const auto news = unpack<WaitNews>(std::string_view(text).substr(name_.size()));
    WaitStore& store = copy_.index().wait_store();
    store.news = nullptr;
    for (const LaneMove& move : news.moves) store.move_lane(move);
    for (const TakenRoom& room : news.taken) store.charge(room);
    store.news = &news_;
}

SharedSchedule::Lock SharedSchedule::current_copy() {
    Lock lock(mutex_);
    catch_up();
    return lock;
}

SharedSchedule::Lock SharedSchedule::recent_copy() {
    Lock lock(mutex_);
    if (cursor_ || stamp_ != script_.edition()) catch_up();
    return lock;
}

void SharedSchedule::require_whole() const {
    if (!script_.whole()) throw QueueUnavailable("its schedule is being rebuilt");
}

std::optional<Entry> SharedSchedule::get(const std::string& id) {
    // Until then, an entry may still be in an earlier format.
    if (!is_begun_) catch_up();
    std::optional<Entry> entry = std::move(table_.read({id}).at(0).entry);
    require_whole();
    if (!entry && id.size() <= sizeof(PackedId)) {
        const Lock lock(mutex_);
        if (copy_.contains(PackedId(id))) read({PackedId(id)});
    }
    return entry;
}

std::vector<Entry> SharedSchedule::read(const std::vector<PackedId>& ids, bool skips_leased) {
    if (ids.empty()) return {};
    std::vector<std::string> texts(ids.size());
    std::ranges::transform(ids, texts.begin(), &PackedId::text);
    std::vector<Entry> entries;
    for (SharedTable::Row& row : table_.read(texts, skips_leased)) {
        if (row.entry)
            entries.push_back(std::move(*row.entry));
        else
            copy_.remove(PackedId(row.id));
    }
    return entries;
}

// The change will come round again, but the scheduler must see it at once.
void SharedSchedule::put(Entry& entry) {
    // Recipients only ever leave an entry, so no other node's change can speak against this.
    if (entry.parts.empty()) return remove(entry.id(), true);
    if (!table_.put(entry)) return;
    const Lock lock(mutex_);
    if (stamp_ && stamp_ < entry.version) copy_.put(entry);
}

void SharedSchedule::remove(const std::string& id, bool for_good) {
    const Lock lock(mutex_);
    skip_own_change(table_.remove(id, for_good));
    copy_.remove(PackedId(id));
}

void SharedSchedule::skip_own_change(SharedTable::OwnChange change) {
    if (change.stamp != 0 && stamp_ == change.after) stamp_ = change.stamp;
}

std::vector<Entry> SharedSchedule::read_found(const std::function<std::vector<PackedId>()>& find) {
    const Lock lock = current_copy();
    require_whole();
    for (;;) {
        const std::vector<PackedId> ids = find();
        if (std::vector<Entry> entries = read(ids); !entries.empty() || ids.empty()) return entries;
    }
}

std::vector<Entry> SharedSchedule::after(const std::string& id, const Probe& probe) {
    return read_found([&] { return copy_.after(PackedId::cut(id), probe, entries_in_batch); });
}

std::vector<Entry> SharedSchedule::after(const std::string& id, const std::vector<Tag>& tags) {
    return read_found([&] {
        const auto tagged = copy_.index().after(PackedId::cut(id), tags, entries_in_batch);
        return tagged ? *tagged : copy_.after(PackedId::cut(id), {}, entries_in_batch);
    });
}

std::vector<Entry> SharedSchedule::get_all(const std::vector<PackedId>& ids) {
    std::vector<Entry> entries;
    for (std::span rest(ids); !rest.empty();) {
        std::vector<std::string> texts(std::min(entries_in_batch, rest.size()));
        std::ranges::transform(rest.first(texts.size()), texts.begin(), &PackedId::text);
        std::vector<SharedTable::Row> rows = table_.read(texts);
        for (SharedTable::Row& row : rows)
            if (row.entry) entries.push_back(std::move(*row.entry));
        rest = rest.subspan(rows.size());
    }
    return entries;
}

void SharedSchedule::look_at_index(const std::function<void(ScheduleIndex&)>& work) {
    const Lock lock = current_copy();
    require_whole();
    work(copy_.index());
}

std::vector<Entry> SharedSchedule::due_by(TimePoint now) {
    const Lock lock = recent_copy();
    return read(copy_.index().due_by(now, entries_in_batch));
}

std::vector<Entry> SharedSchedule::outlived(Duration lifetime) {
    const Lock lock = recent_copy();
    return read(copy_.index().outlived(clock(), lifetime, entries_in_batch), true);
}

std::uint64_t SharedSchedule::count_with(Tag tag) {
    const Lock lock = recent_copy();
    return copy_.index().count_with(tag);
}

std::string SharedSchedule::newest_id() {
    const Lock lock = current_copy();
    return copy_.newest_id();
}

std::optional<TimePoint> SharedSchedule::next_due() {
    const Lock lock = recent_copy();
    return copy_.index().next_due();
}

Totals SharedSchedule::totals() {
    const Lock lock = current_copy();
    require_whole();
    Totals totals = copy_.index().totals();
    for (auto& [state, backlog] : totals) {
        const std::vector<Entry> oldest = read({PackedId(backlog.oldest_id)});
        backlog.oldest_arrived = oldest.empty() ? now() : oldest.front().envelope.arrived;
    }
    return totals;
}

WaitQueue::Given SharedSchedule::take_turns(const std::string& route, TimePoint now, const BusyMail& busy,
                                            std::size_t wanted, std::size_t per_key) {
    const Lock lock = current_copy();
    if (!script_.whole() || script_.paused()) return {};
    BusyMail all = busy;
    all.insert(turns_.begin(), turns_.end());
    WaitQueue::Given given = wait_queue().next_turns(route, now, all, wanted, per_key);
    if (given.turns.empty()) return given;
    leased_ = table_.lease(given.turns, turns_taken_);
    if (leased_.empty()) {
        given.turns.clear();
        given.more = true;
    }
    return given;
}

std::optional<Entry> SharedSchedule::entry_at_start_of(const Turn& turn) {
    const Lock lock(mutex_);
    const auto row = std::ranges::find(leased_, turn.id, &SharedTable::Row::id);
    return row != leased_.end() && row->entry ? std::exchange(row->entry, {}) : get(turn.id);
}

std::optional<Entry> SharedSchedule::keep_turn_and_get(const Turn& turn) {
    std::optional<Entry> entry = table_.renew_and_read(turn);
    require_whole();
    return entry;
}

void SharedSchedule::end_turns(const std::vector<Turn>& turns) {
    const Lock lock(mutex_);
    skip_own_change(table_.end_leases(turns, news_.moves.empty() && news_.taken.empty() ? "" : name_ + pack(news_)));
    news_ = {};
}

SharedUsage SharedSchedule::usage(const SpoolLimits& limits) {
    const Lock lock = current_copy();
    require_whole();
    return copy_.shares().usage(limits);
}

}  // namespace mailweir

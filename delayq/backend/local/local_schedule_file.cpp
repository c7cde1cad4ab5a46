// Where a LocalSchedule is kept: in its file, or in memory while that is damaged or cannot be written.
#include "common/base/losses.hpp"
#include "delayq/backend/local/local_schedule.hpp"

namespace mailweir {
namespace {

constexpr std::string_view schedule_not_saved = "the schedule is not saved";

}  // namespace

LocalSchedule::LocalSchedule(Path path, Log log, Clock now)
    : path_(std::move(path)), log_(std::move(log)), now_(std::move(now)) {
    // A log that has outlived its database belongs to no other.
    if (!std::filesystem::exists(path_)) discard(path_);
    bool tried = false;
    despite_faults([&] {
        if (!std::exchange(tried, true)) ScheduleTable::open(path_).swap(database_);
        Rows state = database_.query("SELECT clock FROM state");
        if (state.next()) clock_ = saved_clock_ = QueueTime(state.number(0));
    });
    despite_faults([&] {
        index_.clear();
        table_.load_into(index_);
    });
    index_.wait_store().stagger_openings(now_());
}

// The database goes first: without its log it could be torn, and yet seem sound.
void LocalSchedule::discard(const Path& path) {
    for (const char* suffix : {"", "-wal", "-shm"}) std::filesystem::remove(path.native() + suffix);
}

void LocalSchedule::despite_faults(const std::function<void()>& task) {
    try {
        return task();
    } catch (const DatabaseFault& fault) {
        if (!fault.file.empty() && fault.file.filename() != path_.filename()) throw;
        move_into_memory(fault);
    }
    task();
}

void LocalSchedule::move_into_memory(const DatabaseFault& fault) {
    roll_back();
    bool is_damaged = dynamic_cast<const DamagedDatabase*>(&fault) != nullptr;
    {
        Database memory = ScheduleTable::open(Database::in_memory);
        try {
            if (!is_damaged) memory.copy_from(database_);
        } catch (const DatabaseFault&) {
            is_damaged = true;
        }
        database_.swap(memory);
    }
    if (is_damaged) index_.clear();
    in_memory_ = true;
    begin_loss(schedule_not_saved, fault.what());
    saved_clock_ = {};
    repeat_lost_removals();
    log_.warning(is_damaged ? "schedule_damaged" : "schedule_in_memory", {{"reason", fault.what()}});
    discard(path_);
    if (is_damaged) move_onto_disk();
}

void LocalSchedule::return_to_disk(Bytes min_free) {
    constexpr Bytes room_to_work = 8U << 20U;
    if (!in_memory_ || std::chrono::steady_clock::now() < next_try_of_disk_) return;
    // The copy passes through the log.
    if (std::filesystem::space(path_.parent_path()).available < min_free + 2 * database_.size() + room_to_work) return;
    move_onto_disk();
    if (!in_memory_) log_.info("schedule_on_disk");
}

void LocalSchedule::move_onto_disk() {
    next_try_of_disk_ = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    try {
        commit();
        discard(path_);
        Database file = ScheduleTable::open(path_);
        file.copy_from(database_);
        database_.swap(file);
        in_memory_ = false;
        end_loss(schedule_not_saved);
    } catch (const std::runtime_error& error) {
        log_.warning("schedule_in_memory", {{"reason", error.what()}});
        discard(path_);
    }
}

}  // namespace mailweir

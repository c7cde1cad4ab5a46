#include "limiter/counter_journal.hpp"

#include <fcntl.h>

#include "common/record.hpp"
#include "common/seal.hpp"

namespace mailweir {
namespace {

constexpr std::string_view journal_heading = "mailweir counters 1\n";
constexpr Bytes least_size_to_rewrite = 1U << 20U;

// Tuples, not structs, because a million copies of the members' names would double the file.
using SavedSlot = std::tuple<TimePoint, std::uint64_t, std::uint64_t, Bytes, Bytes>;
using SavedCounter = std::tuple<std::string, Duration, TimePoint, TimePoint, std::vector<SavedSlot>>;

SavedCounter to_saved(const MemoryStore::NamedCounter& named) {
    const auto& [name, counter] = named;
    std::vector<SavedSlot> slots;
    for (const auto& [last, sum] : counter.window.slots())
        slots.emplace_back(last, sum.count, sum.recipients, sum.size, sum.total_size);
    return {name, counter.period, counter.marked_until, counter.newest_waiting, std::move(slots)};
}

MemoryStore::NamedCounter from_saved(const SavedCounter& saved) {
    const auto& [name, period, marked_until, newest_waiting, saved_slots] = saved;
    std::vector<Window::Slot> slots;
    slots.reserve(saved_slots.size());
    for (const auto& [last, count, recipients, size, total_size] : saved_slots)
        slots.push_back({last, {count, recipients, size, total_size}});
    return {name, {Window(std::move(slots)), period, marked_until, newest_waiting}};
}

}  // namespace

CounterJournal::CounterJournal(Path path, MemoryStore& store, const Log& log) : path_(std::move(path)), store_(store) {
    try {
        if (std::filesystem::exists(path_)) load();
    } catch (const BadValue& damage) {
        log.warning("counters_damaged", {{"file", path_.native()}, {"reason", damage.what()}, {"kept", store_.size()}});
    }
}

void CounterJournal::load() {
    const File file(path_, O_RDONLY);
    if (file.read_at(0, journal_heading.size()) != journal_heading) throw BadValue("it is not in format 1");
    const Bytes end = file.size();
    for (Bytes at = journal_heading.size(); at < end;) {
        const Seal seal = Seal::parse(file.read_at(at, Seal::width));
        at += Seal::width;
        if (seal.length > end - at) throw BadValue("it is cut short");
        const std::string block = file.read_at(at, seal.length);
        if (seal != Seal::of(block)) throw BadValue("a checksum is wrong");
        for (const SavedCounter& saved : unpack<std::vector<SavedCounter>>(block)) store_.restore(from_saved(saved));
        at += seal.length;
    }
}

void CounterJournal::save() {
    try {
        if (file_ && file_->size() < std::max(2 * rewritten_size_, least_size_to_rewrite))
            append(*file_, true);
        else
            rewrite();
    } catch (...) {
        file_.reset();
        throw;
    }
}

void CounterJournal::rewrite() {
    File fresh(path_.native() + ".new", O_WRONLY | O_CREAT | O_TRUNC);
    fresh.write(journal_heading);
    append(fresh, false);
    std::filesystem::rename(fresh.path(), path_);
    sync_directory(path_.parent_path());
    rewritten_size_ = fresh.size();
    file_ = std::move(fresh);
}

void CounterJournal::append(const File& file, bool changed_only) {
    bool written = !changed_only;
    for (std::size_t shard = 0; shard < MemoryStore::shard_count; ++shard) {
        std::vector<SavedCounter> counters;
        for (const auto& named : store_.copy(shard, changed_only)) counters.push_back(to_saved(named));
        if (counters.empty()) continue;
        const std::string block = pack(counters);
        file.write(Seal::of(block).bytes() + block);
        written = true;
    }
    if (written) file.sync();
}

}  // namespace mailweir

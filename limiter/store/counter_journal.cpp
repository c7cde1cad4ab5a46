#include "limiter/store/counter_journal.hpp"

#include <fcntl.h>

#include "common/base/losses.hpp"
#include "common/storage/checksum.hpp"

namespace mailweir {
namespace {

constexpr Bytes least_size_to_rewrite = 1U << 20U;

const char* heading_of(MemoryStore::Part part, const MemoryStore& store) {
    if (part == MemoryStore::Part::counters) return "mailweir counters 1\n";
    return store.is_copy_of_redis() ? "mailweir redis-correspondents 1\n" : "mailweir correspondents 1\n";
}

}  // namespace

CounterJournal::CounterJournal(Path path, MemoryStore& store, const Log& log, MemoryStore::Part part)
    : path_(std::move(path)), store_(store), part_(part), heading_(heading_of(part, store)) {
    try {
        if (std::filesystem::exists(path_)) load();
    } catch (const BadValue& damage) {
        note_loss(path_.native() + " was damaged, and is lost in part", damage.what());
        if (part == MemoryStore::Part::correspondents)
            log.warning("correspondents_damaged",
                        {{"file", path_.native()},
                         {"reason", damage.what()},
                         {"effect", "some are strangers again, until mailweir learn is run"}});
        else
            log.warning("counters_damaged",
                        {{"file", path_.native()}, {"reason", damage.what()}, {"kept", store_.size()}});
    }
}

void CounterJournal::load() {
    const File file(path_, O_RDONLY);
    if (file.read_at(0, heading_.size()) != heading_) throw BadValue("it is not in format 1");
    const Bytes end = file.size();
    for (Bytes at = heading_.size(); at < end;) {
        const Checksum expected = Checksum::parse(file.read_at(at, Checksum::width));
        at += Checksum::width;
        if (expected.length > end - at) throw BadValue("it is cut short");
        const std::string block = file.read_at(at, expected.length);
        if (expected != Checksum::of(block)) throw BadValue("a checksum is wrong");
        store_.restore(part_, block);
        at += expected.length;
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
    fresh.write(heading_);
    append(fresh, false);
    std::filesystem::rename(fresh.path(), path_);
    sync_directory(path_.parent_path());
    rewritten_size_ = fresh.size();
    file_ = std::move(fresh);
}

void CounterJournal::append(const File& file, bool changed_only) {
    bool written = !changed_only;
    for (std::size_t shard = 0; shard < MemoryStore::shard_count; ++shard) {
        const std::string block = store_.copy(part_, shard, changed_only);
        if (block.empty()) continue;
        file.write(Checksum::of(block).bytes() + block);
        written = true;
    }
    if (written) file.sync();
}

}  // namespace mailweir

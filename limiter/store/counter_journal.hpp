// CounterJournal keeps a MemoryStore's counters, or its correspondents, in a file, so that they outlive the process. It
// is for one thread at a time.
//
// The file is the line "mailweir counters 1", "mailweir correspondents 1" or, for a copy of those in Redis, "mailweir
// redis-correspondents 1", and then blocks: a length and a checksum,
// 64-bit big-endian each, and records, as in counter_table.hpp or correspondent_table.hpp, each after its packed
// length. A later copy of a record replaces an earlier one. Saving appends the records that have changed, and the file
// is written afresh when it has doubled. A crash can only tear the last block.
#pragma once

#include <optional>

#include "common/base/file.hpp"
#include "common/base/log.hpp"
#include "limiter/store/memory_store.hpp"

namespace mailweir {

class CounterJournal {
public:
    // Loads the file into the store. Damage is logged, and costs only the records from there on.
    CounterJournal(Path path, MemoryStore& store, const Log& log, MemoryStore::Part part = MemoryStore::Part::counters);

    // Throws if the disk fails; the next call then writes everything.
    void save();

private:
    void load();
    void rewrite();
    void append(const File& file, bool changed_only);

    Path path_;
    MemoryStore& store_;
    MemoryStore::Part part_;
    std::string heading_;
    std::optional<File> file_;
    Bytes rewritten_size_ = 0;
};

}  // namespace mailweir

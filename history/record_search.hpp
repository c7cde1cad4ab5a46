// find_records() searches one of a node's files of records. A command does that itself for its own node, so that it
// needs no process, and has the milter of another node do it.
#pragma once

#include "common/storage/state_dir.hpp"
#include "history/history_filter.hpp"

namespace mailweir {

enum class RecordFile : std::uint8_t { history, passed, audit };
BOOST_DESCRIBE_ENUM(RecordFile, history, passed, audit)

struct FindRecords {
    static constexpr std::string_view name = "records";
    using Reply = FoundRecords;
    RecordFile file = RecordFile::history;
    RecordQuery query;
    EventSlice slice;
};
BOOST_DESCRIBE_STRUCT(FindRecords, (), (file, query, slice))

// Throws Failure.
FoundRecords find_records(const StateDir& state, const FindRecords& request);

}  // namespace mailweir

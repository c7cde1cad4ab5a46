// find_on_all_nodes() searches some files of records on every node, and merges what it finds, the newest first. Its
// cursor has the place in each file that has more.
#pragma once

#include "history/record_search.hpp"
#include "nodes/nodes.hpp"

namespace mailweir {

struct RecordSlice {
    std::string before;  // the last page's `next`, or "" to begin with the newest
    std::size_t most = 0;
};

template <class Record>
struct OfNode {
    Record record;
    std::string node;
};

template <class Record>
struct RecordPage {
    std::vector<OfNode<Record>> records;            // The newest comes first.
    std::string next;                               // Empty at the end. A page may be short or empty before that.
    TimePoint searched_until;                       // While there is a `next`: nothing older has been searched.
    std::map<RecordFile, TimePoint> dropped_until;  // of the files that have lost their oldest records
    std::vector<std::string> warnings;
};

// The records are still packed. Throws Failure.
RecordPage<std::string> find_on_all_nodes(const StateDir& state, Nodes& nodes, const std::vector<RecordFile>& files,
                                          const RecordQuery& query, const RecordSlice& slice);

}  // namespace mailweir

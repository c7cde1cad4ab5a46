// The Roster lists the nodes that share a Redis and a prefix. Each node keeps it in a file, so that neither an emptied
// Redis nor a stopped milter can make a command overlook a node that holds mail. It is for one thread.
//
// The file is the line "mailweir nodes 1", a Checksum, and the Roster in MessagePack.
#pragma once

#include <map>

#include "nodes/requests.hpp"

namespace mailweir {

struct RosterEntry {
    std::string name;
    bool shares_queue = false;
    bool is_forgotten = false;
    TimePoint changed;  // Of two entries for one node, the later wins.
};
BOOST_DESCRIBE_STRUCT(RosterEntry, (), (name, shares_queue, is_forgotten, changed))

struct Roster {
    // Returns nothing if there is no file. Throws Failure if it is damaged.
    static std::optional<Roster> load(const StateDir& state);
    void save(const StateDir& state) const;

    // Returns whether the entry is new or has changed.
    bool enter(const std::string& id, RosterEntry entry);
    bool merge(const std::string& id, const RosterEntry& other);
    // Returns the nodes that are not forgotten, by name.
    [[nodiscard]] std::vector<Node> nodes() const;

    std::string prefix;  // A node that gets another one has joined another site.
    std::string own_id;
    std::map<std::string, RosterEntry> by_id;
};
BOOST_DESCRIBE_STRUCT(Roster, (), (prefix, own_id, by_id))

}  // namespace mailweir

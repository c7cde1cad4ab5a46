// FreezeEvidence is what a rule knew of a key's mail when it froze the key. It is stored with the freeze.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "common/base/time.hpp"

namespace mailweir {

// How much an owner has written to strangers in an incident, and how much before.
struct StrangerCounts {
    TimePoint since;
    std::uint64_t let_out = 0;
    std::uint64_t held = 0;  // as far as the nodes have seen since their starts
    std::uint64_t known_before = 0;
    std::uint64_t days_before = 0;  // in which those were gained
};
BOOST_DESCRIBE_STRUCT(StrangerCounts, (), (since, let_out, held, known_before, days_before))

// Each list has the latest few.
struct FreezeEvidence {
    std::string reason;
    std::vector<std::string> clients;
    std::vector<std::string> networks;
    std::vector<std::string> countries;
    std::vector<std::string> subjects;
    std::optional<StrangerCounts> strangers;
};
BOOST_DESCRIBE_STRUCT(FreezeEvidence, (), (reason, clients, networks, countries, subjects, strangers))

}  // namespace mailweir

// Sums up held mail by the keys that it is held for. A message that is held for several keys counts under each of them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "delayq/protocol/requests.hpp"

namespace mailweir {

struct KeyTotals {
    std::string key;  // Empty for mail that is held by a rule that has no key.
    std::uint64_t messages = 0;
    std::uint64_t recipients = 0;
    Bytes size = 0;
    std::uint64_t frozen = 0;  // How many of the messages are frozen.
    TimePoint oldest;          // When the oldest of them arrived.
};

class KeySummary {
public:
    // Mail must be added oldest first.
    void add(const Listing& mail);
    // The key with the most messages comes first.
    [[nodiscard]] std::vector<KeyTotals> totals() const;

private:
    std::map<std::string, KeyTotals> by_key_;
};

}  // namespace mailweir

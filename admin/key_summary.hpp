// Held mail, summed up by the keys that it is held for.
#pragma once

#include <map>
#include <string>

#include "delayq/protocol/requests.hpp"

namespace mailweir {

class KeySummary {
public:
    void add(const Listing& mail);
    // The keys with the most messages first.
    void print(std::size_t most, bool json) const;

private:
    struct Sum {
        std::uint64_t messages = 0;
        std::uint64_t recipients = 0;
        Bytes size = 0;
        std::uint64_t frozen = 0;
        TimePoint oldest;
    };

    std::map<std::string, Sum> sums_;
};

}  // namespace mailweir

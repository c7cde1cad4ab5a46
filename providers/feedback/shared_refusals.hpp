// The same refusal to several senders at once is this server's trouble, whatever its words seem to say. SharedRefusals
// sees that, and excuses all those senders, also the first ones. It is for one thread.
#pragma once

#include <map>
#include <set>

#include "providers/feedback/outcome.hpp"

namespace mailweir {

class SharedRefusals {
public:
    // Takes the blame off the outcomes that are such a refusal, and appends corrections for earlier ones.
    void excuse(std::vector<Outcome>& outcomes, const AddressOptions& options, TimePoint now);
    // Begins anew for a refusal that has turned out not to be for all mail.
    void forget(const std::string& refusal) { seen_.erase(refusal); }

private:
    struct Seen {
        TimePoint until;
        std::set<std::string> owners;
        std::vector<Outcome> corrections;
    };

    std::map<std::string, Seen> seen_;
};

}  // namespace mailweir

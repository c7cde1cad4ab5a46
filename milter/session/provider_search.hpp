// A ProviderSearch finds the providers of one message's recipients. A pacing rule holds a recipient whose provider is
// not known, so for such rules it waits only briefly. For the others it waits as long as [dns] timeout allows each
// look-up, so that no domain goes uncounted because another one is dead.
#pragma once

#include "limiter/rules/rule.hpp"
#include "providers/dns/provider_cache.hpp"

namespace mailweir {

class ProviderSearch {
public:
    // All three must outlive it.
    ProviderSearch(ProviderCache& cache, const Rules& rules, const std::function<void()>& before_long_wait);

    // Starts the look-up, and returns at once.
    void begin(const std::string& domain);
    // Waits for the look-up. Once the message has waited for a whole timeout, each further one gets a small part of
    // that.
    ProviderCache::Found find(const std::string& domain);
    // Fills in the providers of all the message's recipients, and tells which are not known.
    void complete(Message& message);

private:
    ProviderCache& cache_;
    const Rules& rules_;
    const std::function<void()>& before_long_wait_;
    Duration timeout_;
    Duration patience_;
    std::size_t begun_ = 0;
};

}  // namespace mailweir

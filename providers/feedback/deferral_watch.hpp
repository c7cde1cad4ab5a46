// A provider that defers a real share of its mail wants less of it, whatever its words are. The DeferralWatch keeps the
// last attempt for each of a provider's latest recipients, so that one mailbox counts once however often it is tried.
// It is for one thread.
#pragma once

#include <unordered_map>

#include <boost/circular_buffer.hpp>

#include "limiter/decision/back_off.hpp"

namespace mailweir {

class DeferralWatch {
public:
    struct Attempt {
        std::uint64_t recipient = 0;  // these two are hashes
        std::uint64_t domain = 0;
        bool is_of_provider = false;  // the domain is the provider's own, as gmail.com is, and not one customer's
        bool is_deferred = false;
        TimePoint at;
    };

    // Returns whose mail must slow down, if this deferral is one of many.
    Throttled note(const std::string& provider, const Attempt& attempt);

    void note_route(const std::string& provider);
    // Whether the provider has had a real share of the site's latest attempts.
    [[nodiscard]] bool is_main_route(const std::string& provider) const;

private:
    std::unordered_map<std::string, boost::circular_buffer<Attempt>> latest_;
    boost::circular_buffer<std::uint64_t> routes_{200};
};

}  // namespace mailweir

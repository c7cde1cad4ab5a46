// While the store is in doubt, a correspondent may be taken for a stranger, and charged to a limit on strangers.
// ProvisionalCharges remembers whom such charges were for, until Redis can tell who was known. Any thread may use it.
#pragma once

#include <map>
#include <mutex>

#include "limiter/store/counter_store.hpp"

namespace mailweir {

class ProvisionalCharges {
public:
    // Notes what the outcome has charged to claims that are only for strangers.
    void note(const StoreRequest& request, const StoreOutcome& outcome);
    // These keep a charge from being refunded twice.
    void note_refunds(const std::vector<Charge>& refunds);
    void note_reset(const std::vector<CounterId>& counters);

    // Tells of each of the mail's contacts whether it was known by then.
    using LookUp = std::function<std::vector<bool>(const OwnerContacts& mail)>;
    // Refunds all charges that were for correspondents. If `look_up` throws, the next call goes on from there.
    void correct(const LookUp& look_up, const std::function<void(const std::vector<Charge>&)>& refund);

private:
    struct Recipient {
        Digest address = 0;
        std::uint32_t spellings = 0;  // how many of the message's recipients have that address
        Digest value = 0;             // under a distinct claim
    };
    struct Entry {
        Charge charge;  // as far as it has not been refunded
        std::string owner;
        CorrespondentLimits memory;
        TimePoint sent;
        Bytes size = 0;
        std::vector<Recipient> recipients;

        // `known` has an item for each recipient.
        [[nodiscard]] Charge wrong_part(std::vector<bool>::const_iterator known) const;
    };

    std::mutex mutex_;
    std::multimap<CounterId, Entry> entries_;
    std::size_t recipients_ = 0;
};

}  // namespace mailweir

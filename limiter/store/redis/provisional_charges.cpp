#include "limiter/store/redis/provisional_charges.hpp"

#include <set>

#include "common/base/losses.hpp"

namespace mailweir {

void ProvisionalCharges::note(const StoreRequest& request, const StoreOutcome& outcome) {
    if (!request.charge || request.owner.empty()) return;
    std::map<std::uint32_t, std::vector<Recipient>> by_claim;
    for (std::size_t g = 0; g < request.groups.size(); ++g) {
        const ClaimGroup& group = request.groups[g];
        for (std::size_t place = 0; place < group.claims.size() && !outcome.groups[g].is_known; ++place) {
            const Claim& claim = request.claims[group.claims[place]];
            const std::uint32_t charged = claim.counts_all() ? group.recipients : outcome.groups[g].passed;
            if (!claim.whom.known && charged > 0)
                by_claim[group.claims[place]].push_back({group.address, charged, group.value_at(place)});
        }
    }

    constexpr std::size_t max_recipients = 200'000;
    const std::scoped_lock lock(mutex_);
    for (auto& [i, recipients] : by_claim) {
        const Claim& claim = request.claims[i];
        if (outcome.claims[i].cost == Amounts{}) continue;
        if (recipients_ >= max_recipients)
            return note_loss("some correspondents will stay counted as strangers", "Redis is in doubt for too long");
        recipients_ += recipients.size();
        entries_.emplace(claim.counter, Entry{outcome.charge_for(claim, i), request.owner, request.memory, outcome.now,
                                              request.size, std::move(recipients)});
    }
}

void ProvisionalCharges::note_refunds(const std::vector<Charge>& refunds) {
    const std::scoped_lock lock(mutex_);
    for (const Charge& refund : refunds) {
        // A refund follows its charge closely, so the search begins with the newest.
        const auto [first, last] = entries_.equal_range(refund.counter);
        for (auto entry = last; entry != first;) {
            Charge& charge = (--entry)->second.charge;
            if (charge.at != refund.at || charge.amounts == Amounts{}) continue;
            charge.amounts -= refund.amounts;
            break;
        }
    }
}

void ProvisionalCharges::note_reset(const std::vector<CounterId>& counters) {
    const std::scoped_lock lock(mutex_);
    for (const CounterId& counter : counters)
        for (auto [entry, last] = entries_.equal_range(counter); entry != last; ++entry) entry->second.charge = {};
}

Charge ProvisionalCharges::Entry::wrong_part(std::vector<bool>::const_iterator known) const {
    std::uint64_t strangers = 0;
    std::set<Digest> values_of_strangers;
    for (const Recipient& recipient : recipients) {
        if (*known++) continue;
        strangers += recipient.spellings;
        values_of_strangers.insert(recipient.value);
    }
    Charge wrong = charge;
    wrong.amounts -= cost_of(size, strangers, false);
    if (!wrong.values.empty()) wrong.amounts = {};
    std::erase_if(wrong.values, [&](Digest value) { return values_of_strangers.contains(value); });
    return wrong;
}

void ProvisionalCharges::correct(const LookUp& look_up, const std::function<void(const std::vector<Charge>&)>& refund) {
    constexpr std::size_t batch_size = 1000;
    for (std::unique_lock lock(mutex_); !entries_.empty(); lock.lock()) {
        // One look-up serves the first few entries, as long as they have one owner. Only this function erases entries.
        std::vector<decltype(entries_)::iterator> batch;
        OwnerContacts mail{entries_.begin()->second.owner, entries_.begin()->second.memory};
        for (auto entry = entries_.begin();
             entry != entries_.end() && entry->second.owner == mail.owner && mail.contacts.size() < batch_size;
             ++entry) {
            batch.push_back(entry);
            for (const Recipient& to : entry->second.recipients)
                mail.contacts.push_back({to.address, entry->second.sent});
        }
        lock.unlock();
        const std::vector<bool> known = look_up(mail);

        lock.lock();
        std::vector<Charge> refunds;
        auto next_known = known.begin();
        for (const auto entry : batch) {
            Charge wrong = entry->second.wrong_part(next_known);
            if (wrong.amounts != Amounts{} || !wrong.values.empty()) refunds.push_back(std::move(wrong));
            next_known += std::ssize(entry->second.recipients);
            entries_.erase(entry);
        }
        recipients_ -= known.size();
        lock.unlock();
        refund(refunds);
    }
}

}  // namespace mailweir

#include "limiter/decision/verdict.hpp"

#include <algorithm>
#include <map>

#include <boost/describe/enum_to_string.hpp>

#include "common/storage/record.hpp"

namespace mailweir {

RecipientSet Verdict::all_held() const {
    RecipientSet all;
    for (const HeldRecipients& group : held) all.insert(all.end(), group.recipients.begin(), group.recipients.end());
    std::ranges::sort(all);
    return all;
}

void Verdict::join_equal_holds() {
    if (held.size() < 2) return;
    std::map<std::string, std::size_t> by_holds;
    for (HeldRecipients& group : std::exchange(held, {})) {
        const RecipientSet recipients = std::exchange(group.recipients, {});
        const auto [place, is_new] = by_holds.emplace(pack(group), held.size());
        if (is_new) held.push_back(std::move(group));
        std::ranges::copy(recipients, std::back_inserter(held[place->second].recipients));
    }
    for (HeldRecipients& group : held) std::ranges::sort(group.recipients);
}

std::set<CounterId> Verdict::limits_met() const {
    std::set<CounterId> counters;
    for (const HeldRecipients& group : held) {
        for (const Hold& hold : group.holds) {
            if (hold.kind == HoldKind::frozen) return {};
            if (!hold.key.empty()) counters.insert(hold.counter());
        }
    }
    return counters;
}

std::vector<Charge> refunds_for(const std::vector<Receipt>& receipts, const RecipientSet& reached) {
    std::vector<Charge> refunds;
    for (const Receipt& receipt : receipts) {
        Charge refund = receipt.charge;
        if (!refund.values.empty()) {
            std::set<Digest> kept;
            for (std::size_t i = 0; i < receipt.values.size(); ++i)
                if (std::ranges::binary_search(reached, receipt.recipients[i])) kept.insert(receipt.values[i]);
            std::erase_if(refund.values, [&](Digest value) { return kept.contains(value); });
            refund.amounts = {};
            if (!refund.values.empty()) refunds.push_back(std::move(refund));
            continue;
        }
        const Amounts charged = refund.amounts;
        refund.amounts -= cost_of(charged.total_size / charged.recipients,
                                  common_to(receipt.recipients, reached).size(), charged.count == 0);
        if (refund.amounts != Amounts{}) refunds.push_back(std::move(refund));
    }
    return refunds;
}

std::vector<CounterId> paid_by(const std::vector<Receipt>& receipts, const RecipientSet& reached) {
    std::vector<CounterId> paid;
    for (const Receipt& receipt : receipts)
        if (receipt.charge.amounts.count > 0 && !common_to(receipt.recipients, reached).empty())
            paid.push_back(receipt.charge.counter);
    return paid;
}

LogFields hold_fields(const Hold& hold) {
    return {{"rule", hold.rule},
            {"key", key_as_typed(hold.key)},
            {"hold", boost::describe::enum_to_string(hold.kind, "")},
            {"distinct", hold.distinct}};
}

}  // namespace mailweir

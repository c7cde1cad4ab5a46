#include "admin/queue/key_summary.hpp"

#include <algorithm>
#include <set>

namespace mailweir {

void KeySummary::add(const Listing& mail) {
    std::set<std::string> keys;
    for (const CounterId& hold : mail.holds) keys.insert(hold.key);
    for (const std::string& key : keys) {
        KeyTotals& sum = by_key_.try_emplace(key, KeyTotals{.key = key, .oldest = mail.arrived}).first->second;
        ++sum.messages;
        sum.recipients += mail.recipients.size();
        sum.size += mail.size;
        if (mail.state == MailState::frozen) ++sum.frozen;
    }
}

std::vector<KeyTotals> KeySummary::totals() const {
    std::vector<KeyTotals> sorted;
    sorted.reserve(by_key_.size());
    for (const auto& [key, sum] : by_key_) sorted.push_back(sum);
    std::ranges::stable_sort(sorted, std::greater(), &KeyTotals::messages);
    return sorted;
}

}  // namespace mailweir

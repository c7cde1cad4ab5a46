#include "maillog/usual_recipients.hpp"

#include <algorithm>

namespace mailweir::maillog {

void UsualRecipients::note_message(const std::vector<std::string>& recipients) {
    constexpr std::size_t max_counters = 1000;
    ++messages_;
    if (recipients.size() < 2) return;
    for (const std::string& recipient : recipients) {
        if (!recipient.empty()) ++counts_[recipient];
        if (counts_.size() <= max_counters) continue;
        for (auto& [address, count] : counts_) --count;
        std::erase_if(counts_, [](const auto& entry) { return entry.second == 0; });
    }
}

std::vector<std::string> UsualRecipients::addresses() const {
    constexpr std::uint64_t fewest_that_tell = 3;
    std::vector<std::string> usual;
    for (const auto& [address, count] : counts_)
        if (count >= fewest_that_tell && count * 2 > messages_) usual.push_back(address);
    std::ranges::sort(usual);
    return usual;
}

}  // namespace mailweir::maillog

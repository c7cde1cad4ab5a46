#include "admin/key_summary.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "admin/json/json.hpp"
#include "common/base/text.hpp"

namespace mailweir {

void KeySummary::add(const Listing& mail) {
    std::set<std::string> keys;
    for (const CounterId& hold : mail.holds) keys.insert(hold.key);
    for (const std::string& key : keys) {
        Sum& sum = sums_.try_emplace(key, Sum{.oldest = mail.arrived}).first->second;
        ++sum.messages;
        sum.recipients += mail.recipients.size();
        sum.size += mail.size;
        if (mail.state == MailState::frozen) ++sum.frozen;
    }
}

void KeySummary::print(std::size_t most, bool json) const {
    constexpr std::string_view row = "{:>8}  {:>10}  {:>6}  {:>6}  {:<20}  {}\n";
    std::vector<std::pair<std::string_view, Sum>> sums(sums_.begin(), sums_.end());
    std::ranges::stable_sort(sums, std::greater(), [](const auto& keyed) { return keyed.second.messages; });
    if (!json && !sums.empty()) fmt::print(row, "MESSAGES", "RECIPIENTS", "SIZE", "FROZEN", "OLDEST", "KEY");
    for (const auto& [key, sum] : std::span(sums).first(std::min(most, sums.size()))) {
        if (json)
            print_json({{"key", key},
                        {"messages", sum.messages},
                        {"recipients", sum.recipients},
                        {"size", sum.size},
                        {"frozen", sum.frozen},
                        {"oldest", rfc3339(sum.oldest)}});
        else
            fmt::print(row, sum.messages, sum.recipients, format_size(sum.size), sum.frozen, rfc3339(sum.oldest),
                       key.empty() ? "-" : printable(key));
    }
    if (sums.size() > most) fmt::print("and {}; --by-key lists all\n", counted(sums.size() - most, "more key"));
}

}  // namespace mailweir

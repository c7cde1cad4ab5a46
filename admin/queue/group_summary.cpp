#include "admin/queue/group_summary.hpp"

#include <algorithm>

#include "common/storage/record.hpp"

namespace mailweir {
namespace {

// Returns how many of the message's recipients have each value.
std::map<std::string, std::uint64_t> recipients_by_value(const GroupBy& by, const Listing& mail) {
    std::map<std::string, std::uint64_t> recipients;
    for (const std::string& recipient : mail.recipients) ++recipients[group_value(by, mail, recipient)];
    return recipients;
}

GroupTotals new_group(const GroupBy& by, const std::string& value, const Listing& first) {
    return {.name = group_name(by, value), .value = value, .example = first.subject, .oldest = first.arrived};
}

}  // namespace

void GroupSummary::add(const Listing& mail) {
    for (const auto& [value, count] : recipients_by_value(by_, mail)) {
        const auto [place, is_new] = by_value_.try_emplace(value);
        GroupTotals& sum = place->second;
        if (is_new) sum = new_group(by_, value, mail);
        ++sum.messages;
        sum.recipients += count;
        sum.size += mail.size;
        if (mail.state == MailState::frozen) ++sum.frozen;
    }
}

std::vector<GroupTotals> GroupSummary::totals() const {
    std::vector<GroupTotals> sorted;
    sorted.reserve(by_value_.size());
    for (const auto& [value, sum] : by_value_) sorted.push_back(sum);
    if (by_.kind != GroupBy::Kind::hour) std::ranges::stable_sort(sorted, std::greater(), &GroupTotals::messages);
    return sorted;
}

void GroupWeigher::operator()(const Listing& mail, PageBudget& budget) {
    for (const auto& [value, count] : recipients_by_value(by_, mail))
        if (values_.insert(value).second) budget.spend(pack(new_group(by_, value, mail)));
}

}  // namespace mailweir

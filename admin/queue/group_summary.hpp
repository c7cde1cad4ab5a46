// Sums up held mail by group. A message with recipients in several domains counts in each of their groups.
#pragma once

#include "common/control/page_budget.hpp"
#include "delayq/protocol/groups.hpp"

namespace mailweir {

struct GroupTotals {
    std::string name;
    std::string value;
    std::string example;  // The subject of its oldest message.
    std::uint64_t messages = 0;
    std::uint64_t recipients = 0;
    Bytes size = 0;
    std::uint64_t frozen = 0;
    TimePoint oldest;
};
BOOST_DESCRIBE_STRUCT(GroupTotals, (), (name, value, example, messages, recipients, size, frozen, oldest))

class GroupSummary {
public:
    explicit GroupSummary(GroupBy by) : by_(std::move(by)) {}

    // Mail must be added oldest first.
    void add(const Listing& mail);
    // Hours come in their order, and other groups with the largest first.
    [[nodiscard]] std::vector<GroupTotals> totals() const;

private:
    GroupBy by_;
    std::map<std::string, GroupTotals> by_value_;
};

// Spends a page's budget on the groups that each message is the first of.
class GroupWeigher {
public:
    explicit GroupWeigher(GroupBy by) : by_(std::move(by)) {}

    void operator()(const Listing& mail, PageBudget& budget);

private:
    GroupBy by_;
    std::set<std::string> values_;
};

}  // namespace mailweir

#include "limiter/rules/priority.hpp"

#include <algorithm>

#include "common/mail/address.hpp"

namespace mailweir {

const Priority* priority_of(const std::vector<Priority>& priorities, const Message& message,
                            const AddressOptions& options, TimePoint arrived) {
    if (priorities.empty()) return nullptr;
    const Origin origin(message, options);
    const auto matches = [&](const Priority& priority) {
        const Condition& when = priority.when;
        const auto covers = [&](const std::string& to) {
            return when.tally_for(origin, normal_address(to, options.tag_separators)).all;
        };
        return when.tally(origin, true).all && (!when.hours || when.hours->contains(arrived, priority.zone)) &&
               (!when.depends_on_recipient() || std::ranges::all_of(message.recipients, covers));
    };
    const auto first = std::ranges::find_if(priorities, matches);
    return first == priorities.end() ? nullptr : &*first;
}

}  // namespace mailweir

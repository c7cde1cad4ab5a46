#include "milter/session/targets.hpp"

#include <map>

namespace mailweir {

bool hold_shared_targets(std::vector<HeldRecipients>& held, const std::vector<std::string>& targets) {
    std::map<std::string_view, HeldRecipients*> by_target;
    RecipientSet passing = first_recipients(targets.size());
    for (HeldRecipients& group : held) {
        passing = without(std::move(passing), group.recipients);
        for (const std::uint32_t recipient : group.recipients)
            if (!targets[recipient].empty()) by_target.emplace(targets[recipient], &group);
    }
    bool added = false;
    for (const std::uint32_t recipient : passing) {
        const auto found = by_target.find(targets[recipient]);
        if (found == by_target.end()) continue;
        HeldRecipients& group = *found->second;
        group.recipients = joined(group.recipients, {recipient});
        group.limited = true;  // It may be under limits that the others are not.
        added = true;
    }
    return added;
}

}  // namespace mailweir

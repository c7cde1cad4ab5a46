#include "delayq/service/selector.hpp"

#include <algorithm>

#include "common/mail/address.hpp"
#include "delayq/model/tags.hpp"
#include "limiter/decision/freeze.hpp"

namespace mailweir {

Selector::Selector(const Selection& selection, const AddressOptions& options, TimePoint now)
    : selection_(selection), options_(options), now_(now), typed_key_(split_typed_key(selection.key.value_or(""))) {
    if (selection.sender && selection.sender != "<>")
        senders_.add(*selection.sender, {KeyField::Kind::sender}, options);
    if (selection.recipient) recipients_.add(*selection.recipient, {KeyField::Kind::recipient}, options);
}

std::vector<Tag> Selector::tags() const {
    if (selection_.key) return tags_of_typed_key(*selection_.key, options_);
    if (const auto& sender = selection_.sender;
        sender && sender != "<>" && sender->find_first_of("*?") == std::string::npos) {
        const bool is_domain = sender->starts_with('@');
        const KeyField field{is_domain ? KeyField::Kind::sender_domain : KeyField::Kind::sender};
        return {tag_of_key(key_part(field, normal_value(field, sender->substr(is_domain ? 1 : 0), options_)))};
    }
    // A freeze takes effect at once, but the entries get its tag only by and by.
    if (selection_.rule && selection_.rule != freeze_rule) return {tag_of_rule(*selection_.rule)};
    return {};
}

RecipientSet Selector::select(const Entry& entry) {
    const Message& message = entry.envelope.message;
    if (selection_.older_than && entry.envelope.arrived + *selection_.older_than > now_) return {};
    if (selection_.sender && !(selection_.sender == "<>" ? message.sender.empty() : contains(senders_, message.sender)))
        return {};
    RecipientSet selected = entry.recipients([&](const Standing& standing) {
        return (!selection_.key && !selection_.rule) ||
               std::ranges::count_if(standing.holds, [&](const Hold& hold) { return matches(hold); }) > 0;
    });
    if (selection_.recipient)
        std::erase_if(selected, [&](std::uint32_t at) { return !contains(recipients_, message.recipients.at(at)); });
    return selected;
}

bool Selector::matches(const Hold& hold) {
    if (selection_.rule && selection_.rule != hold.rule) return false;
    if (!selection_.key) return true;
    if (hold.key.empty() ||
        (selection_.key != hold.key && key_from_typed(per_of(hold.key), typed_key_, options_) != hold.key))
        return false;
    keys_.insert(hold.key);
    return true;
}

bool Selector::contains(const AddressList& list, const std::string& mailbox) const {
    return list.contains(normal_address(mailbox, options_.tag_separators));
}

}  // namespace mailweir

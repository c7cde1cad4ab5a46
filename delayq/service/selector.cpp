#include "delayq/service/selector.hpp"

#include <algorithm>

#include "common/mail/address.hpp"

namespace mailweir {

Selector::Selector(const Selection& selection, const AddressOptions& options, TimePoint now)
    : selection_(selection), options_(options), now_(now), typed_key_(split_typed_key(selection.key.value_or(""))) {
    if (selection.sender && selection.sender != "<>")
        senders_.add(*selection.sender, {KeyField::Kind::sender}, options);
    if (selection.recipient) recipients_.add(*selection.recipient, {KeyField::Kind::recipient}, options);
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

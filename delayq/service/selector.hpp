// A Selector finds the recipients of an entry that an operator's Selection means, such as `--key` or `--sender`. It
// compares values as the rules do.
#pragma once

#include "delayq/protocol/requests.hpp"
#include "limiter/model/lists.hpp"

namespace mailweir {

class Selector {
public:
    // Throws BadValue.
    Selector(const Selection& selection, const AddressOptions& options, TimePoint now);

    // All entries that it can select have one of these. With none, any entry may be selected.
    [[nodiscard]] std::vector<Tag> tags() const;
    RecipientSet select(const Entry& entry);
    // The keys that have matched so far. More than one means that a bare value is ambiguous.
    [[nodiscard]] const std::set<std::string>& keys() const { return keys_; }

private:
    bool matches(const Hold& hold);
    [[nodiscard]] bool contains(const AddressList& list, const std::string& mailbox) const;

    const Selection& selection_;
    const AddressOptions& options_;
    TimePoint now_;
    std::vector<TypedKeyPart> typed_key_;
    AddressList senders_;
    AddressList recipients_;
    std::set<std::string> keys_;
};

}  // namespace mailweir

// An operator's approval frees the mail that a key had waiting from the key's own limits: those whose key is that one,
// or has it as a part. The mail is not counted there either. All other rules apply as before.
#pragma once

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// The approvals that apply to one message.
class Approvals {
public:
    Approvals(const Directives& directives, const Message& message, TimePoint arrived, const AddressOptions& options)
        : keys_(directives.approvals_of(message, arrived, options)) {}

    [[nodiscard]] bool empty() const { return keys_.empty(); }
    [[nodiscard]] bool lift(const Per& per) const {
        return std::ranges::any_of(keys_, [&](const KeyPattern& key) { return key.fits(per); });
    }
    [[nodiscard]] bool lift(const Hold& hold) const {
        return !empty() && hold.kind != HoldKind::frozen && !hold.key.empty() && lift(per_of(hold.key));
    }
    [[nodiscard]] std::vector<Hold> left_of(std::vector<Hold> holds) const {
        std::erase_if(holds, [this](const Hold& hold) { return lift(hold); });
        return holds;
    }

private:
    std::vector<KeyPattern> keys_;
};

}  // namespace mailweir

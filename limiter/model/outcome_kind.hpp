// An OutcomeKind is what has become of mail for one recipient, as far as that says anything of its sender.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace mailweir {

// From the mildest to the worst.
enum class OutcomeKind : std::uint8_t {
    none,  // the cause lies with this server, or is not known
    delivered,
    deferred,  // its address or its domain seems to be dead
    failed,    // it has bounced, for a cause that lies with the recipient or the message
    dead,      // it has failed, and so will all mail to that address
    complaint
};

// The recipients of one message in a log that were not simply delivered to, by address.
struct Troubles : std::map<std::string, OutcomeKind> {
    [[nodiscard]] OutcomeKind of(const std::string& recipient) const {
        const auto found = find(recipient);
        return found == end() ? OutcomeKind::delivered : found->second;
    }
    // Takes a recipient's attempts in their order. One that was deferred and has then left had no trouble.
    void note(const std::string& recipient, OutcomeKind kind, bool has_left) {
        if (has_left && of(recipient) == OutcomeKind::deferred) erase(recipient);
        if (kind > of(recipient) && !recipient.empty()) (*this)[recipient] = kind;
    }
};

}  // namespace mailweir

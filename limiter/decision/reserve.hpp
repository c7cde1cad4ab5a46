// A rule's `reserve` keeps a part of each key's limit for high mail and for light users. The key's own counter is
// charged for all mail as ever, so the limit stays exact. Two further kinds of counter say who may use which part:
//
// - Mail is charged to the key's unreserved counter while that has room and no mail waits for it.
// - Otherwise high mail goes without it, and other mail is charged to its owner's counter of the reserve, if it fits
//   that whole. Mail that does not, waits for the unreserved counter. So a backlog stands at another gate than the mail
//   that may use the reserve, and does not set the backlog flag of the key's own counter.
//
// The backlog flag of an owner's counter is set for as long as its mail waits, so that its newer mail cannot overtake
// by way of the reserve.
#pragma once

#include "limiter/decision/facts.hpp"

namespace mailweir {

// What is left of a limit without its reserve. It is at least 1.
std::uint64_t unreserved_part(std::uint64_t limit, unsigned reserve_percent);

// The name of the message's owner in a counter of the reserve.
std::string name_in_reserve(const Message& message, const AddressOptions& options);

// One message's use of a key that has a reserve.
struct ReserveUse {
    unsigned percent = 0;
    Amounts limits;  // of the key
    Amounts cost;    // for all its recipients
    Amounts least;   // for one of them
    Level level = Level::normal;
    bool has_turn = false;  // it has waited for the unreserved counter, and is first in line
};

// The limits of the claims to make on the two counters, if any.
struct ReserveClaims {
    std::optional<Amounts> unreserved;
    std::optional<Amounts> of_owner;
};
ReserveClaims reserve_claims(const ReserveUse& use, const KeyFacts& facts);

}  // namespace mailweir

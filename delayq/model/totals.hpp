// Totals say how much mail is held in each of the states that operators see.
#pragma once

#include "delayq/model/entry.hpp"

namespace mailweir {

// From the least to the most in need of attention.
enum class MailState : std::uint8_t { paced, delayed, retrying, manual, frozen, failed };
BOOST_DESCRIBE_ENUM(MailState, paced, delayed, retrying, manual, frozen, failed)

struct Backlog {
    void add(const Backlog& other);

    std::uint64_t messages = 0;
    Bytes size = 0;  // of their spool files, which is what counts towards max_size
    std::string oldest_id;
    std::optional<TimePoint> oldest_arrived;
};
BOOST_DESCRIBE_STRUCT(Backlog, (), (messages, size, oldest_id, oldest_arrived))

// A state with no mail is left out.
using Totals = std::map<MailState, Backlog>;

// The one state under which an entry is counted. Unlike a listing's, it does not depend on the health of a relay, so it
// changes only when the entry does.
MailState counted_state(const Entry& entry);
MailState counted_state(const Standing& standing);

Backlog sum_of(const Totals& totals);

}  // namespace mailweir

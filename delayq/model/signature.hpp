// A Signature is a summary, in 64 bits, of a message's queue ID and recipients. These differ from message to message,
// so as tags they would give each its own class. A schedule finds mail by them with a quick pass over all signatures
// instead. Like a tag, a probe may find too much but never too little. Signatures are a stored format.
#pragma once

#include "limiter/model/pattern.hpp"
#include "spool/envelope.hpp"

namespace mailweir {

using Signature = std::uint64_t;

struct Probe {
    Signature mask = 0;
    Signature bits = 0;

    [[nodiscard]] bool finds(Signature signature) const { return (signature & mask) == bits; }
};

Signature signature_of(const Envelope& envelope);
Probe probe_for_queue_id(std::string_view queue_id);
// A glob has none.
std::optional<Probe> probe_for_recipient(const Pattern& pattern);

}  // namespace mailweir

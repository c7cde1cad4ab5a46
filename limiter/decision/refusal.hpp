// These functions choose the SMTP code and the text for each kind of refusal. A rule's own `reply` replaces the text of
// the first three.
#pragma once

#include "limiter/decision/plan.hpp"

namespace mailweir {

Refusal refusal_always(const Rule& rule);
// For a claim of the plan that has a shortfall.
Refusal refusal_for_lack_of_room(const Plan& plan, const StoreOutcome& outcome, std::size_t claim);
// Returns nothing unless the cap refuses such a message.
std::optional<Refusal> refusal_by_cap(const Plan::Cap& cap, Bytes size, std::size_t recipients, TimePoint now,
                                      bool is_at_rcpt);
Refusal refusal_for_size(const Rule& rule, const Claim& claim, Bytes size, Metric metric);
Refusal refusal_for_lack_of_store();
// For mail that a rule in doubt would reject or discard.
Refusal refusal_for_doubt(const CounterId& counter);
// For mail that the verdict holds, if the queue is full or else cannot be written.
Refusal refusal_for_queue(const Verdict& verdict, bool is_full);

// Puts the recipient in front of the text, for a refusal of the whole message that only this recipient caused.
Refusal naming_recipient(Refusal refusal, std::string_view recipient);

// Returns the strictest refusal (550, then 552, then a tempfail), or the first of those that are equally strict. A
// permanent one by a rule in doubt becomes a tempfail.
std::optional<Refusal> strictest_refusal(const std::vector<Refusal>& reasons, const Rules& rules, Doubts doubts);

}  // namespace mailweir

// The codes and words of SMTP refusals.
#pragma once

#include "limiter/decision/verdict.hpp"

namespace mailweir {

Refusal refusal_always(const Rule& rule);
Refusal refusal_for_lack_of_room(const Rule& rule, const Claim& claim, Bytes size, const Shortfall& shortfall);
Refusal refusal_for_size(const Claim& claim, Bytes size, Metric metric);

Refusal refusal_for_lack_of_store();

// For a refusal of the whole message that only this recipient caused.
Refusal naming_recipient(Refusal refusal, std::string_view recipient);

// Keeps the stricter of the two, or else the earlier.
void keep_strictest(std::optional<Refusal>& strictest, Refusal other);

}  // namespace mailweir

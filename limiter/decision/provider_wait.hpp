// A rule that paces by provider cannot count a recipient whose provider is not known, and must not let it pass
// uncounted. So that recipient is held, and asked about again until the DNS has answered. After an hour without an
// answer its domain stands for its provider, and the MTA takes over, which has no answer either.
#pragma once

#include "limiter/decision/release.hpp"

namespace mailweir {

// The stand-in for a rule under which such recipients are held.
const Rule& provider_wait();

struct WithProviders {
    HeldMail mail;
    bool is_awaited = false;  // an answer is likely to come soon, so paced mail can keep its place in line
};

// Returns the held mail with the providers that it lacks, as when the DNS was slow or a reload has added the first rule
// that needs them. Returns nothing if it lacks none.
std::optional<WithProviders> with_providers(const Rules& rules, const HeldMail& mail, TimePoint now);

// Has mail that has waited long be asked about less often.
void stretch_provider_waits(std::vector<HeldRecipients>& held, Duration waited);

}  // namespace mailweir

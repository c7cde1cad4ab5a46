// The JSON fields of the coverage, which `status`, `report` and `replay` all have.
#pragma once

#include "common/base/json.hpp"
#include "limiter/decision/coverage.hpp"

namespace mailweir {

inline void describe(const UncoveredDomain& domain, JsonFields& fields) {
    fields.add("domain", domain.domain, "Empty for the null sender");
    fields.add("recipients", domain.recipients);
}

inline void describe(const UncoveredSource& uncovered, JsonFields& fields) {
    fields.add("client", uncovered.source.client);
    fields.add("listener", null_if_empty(uncovered.source.listener), "Its port");
    fields.add("local", uncovered.source.local, "It is the sendmail command");
    fields.add("has_login", uncovered.source.has_login);
    fields.add("recipients", uncovered.recipients);
    fields.add("sender_domains", uncovered.sender_domains, "The largest few");
}

inline void describe(const Coverage& coverage, JsonFields& fields) {
    fields.set_name("Coverage");
    fields.add("since", coverage.since);
    fields.add("outbound", coverage.outbound, "The recipients outside the site that accepted mail has had");
    fields.add("uncovered", coverage.uncovered, "Those of them that were under no rule");
    fields.add("share", share_in_words(coverage.uncovered, coverage.outbound));
    fields.add("is_large", coverage.has_large_gap(), "Doctor warns of it");
    fields.add("sources", coverage.sources, "The largest few. Among very many, a figure may be too low");
}

}  // namespace mailweir

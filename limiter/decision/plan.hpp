// Translates between rules and the store: works out one message's claims, and reads a verdict from their outcome.
#pragma once

#include <functional>
#include <vector>

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// The rule's claim for this recipient, which is normalised already. Nothing if the message lacks the key.
std::optional<Claim> claim_of(const Rules& rules, const Rule& rule, const Origin& origin, std::string_view recipient);

struct Plan {
    // A rule, and the recipients that it applies to under one key.
    struct Match {
        const Rule* rule = nullptr;
        SmallVector<std::uint32_t> recipients;
    };
    struct Group {
        SmallVector<std::uint32_t> recipients;
        std::vector<const Rule*> held_always;
    };

    // Under the rules that are wanted, which must outlive the plan.
    Plan(const Rules& rules, const Message& message, const std::function<bool(const Rule&)>& wanted);

    // The first metric by which a claim could not fit an empty window even for one recipient.
    [[nodiscard]] std::optional<Metric> never_fits(std::size_t claim) const;
    // Those of the group with that index that have not passed.
    [[nodiscard]] HeldRecipients held_of(std::size_t g, const StoreOutcome& outcome) const;
    // Holds, receipts and dry runs; a refusal is the caller's to word.
    [[nodiscard]] Verdict verdict_of(const StoreOutcome& outcome) const;

    StoreRequest request;
    SmallVector<Match> matches;  // one for each of the request's claims
    SmallVector<Group> groups;   // one for each of its groups
    std::vector<Match> always;   // the rules that have no counter
};

}  // namespace mailweir

// Mail without a login is an answer if its recipient is a login that has written to its sender. Its recipient then
// counts as known, so that the answer gets through a flood. It does not work the other way round: anybody can forge
// inbound mail, so that makes nobody known.
#pragma once

#include "limiter/rules/rule.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

// The look-ups that tell for which groups of a StoreRequest the message is an answer.
class AnswerSearch {
public:
    // The recipient is that of the group at this position, and must be normalised.
    void add(std::size_t group, const std::string& recipient, const Origin& origin, const Rules& rules);
    // Sets `is_answered` in the request's groups, and returns whether the store was in doubt.
    bool run(StoreRequest& request, CounterStore& store) const;

private:
    std::vector<std::pair<std::size_t, std::string>> owners_;  // by group
    Digest sender_ = 0;
    CorrespondentLimits memory_;
};

struct KnownRecipients {
    RecipientSet recipients;
    bool in_doubt = false;
};
// Tells who is known, as a verdict would find it, and changes nothing. It may throw StoreUnavailable.
KnownRecipients known_recipients(const Rules& rules, const Message& message, CounterStore& store);

}  // namespace mailweir

#include "limiter/decision/answers.hpp"

#include "common/mail/address.hpp"

namespace mailweir {

void AnswerSearch::add(std::size_t group, const std::string& recipient, const Origin& origin, const Rules& rules) {
    constexpr std::size_t max_look_ups = 100;  // on Redis, each is a round trip
    if (!origin.user.empty() || origin.sender.empty() || recipient.empty() || owners_.size() == max_look_ups) return;
    if (!rules.addresses.own_domains.empty() && !origin.is_internal(recipient)) return;
    owners_.emplace_back(group, owner_of({.user = recipient}, rules.addresses));
    sender_ = digest_of(origin.sender, rules.digest_key);
    memory_ = rules.correspondents;
}

bool AnswerSearch::run(StoreRequest& request, CounterStore& store) const {
    bool in_doubt = false;
    try {
        for (const auto& [group, owner] : owners_) {
            const StoreOutcome outcome =
                store.apply({.groups = {{.address = sender_}}, .charge = false, .owner = owner, .memory = memory_});
            request.groups.at(group).is_answered = outcome.groups.front().is_known;
            in_doubt = in_doubt || outcome.in_doubt;
        }
    } catch (const StoreUnavailable&) {
        return true;
    }
    return in_doubt;
}

KnownRecipients known_recipients(const Rules& rules, const Message& message, CounterStore& store) {
    const Origin origin(message, rules.addresses);
    StoreRequest look{.charge = false, .owner = rules.owner_to_learn(message), .memory = rules.correspondents};
    AnswerSearch answers;
    for (const std::string& to : message.recipients) {
        const std::string recipient = normal_address(to, rules.addresses.tag_separators);
        answers.add(look.groups.size(), recipient, origin, rules);
        look.groups.push_back({.address = digest_of(recipient, rules.digest_key)});
    }
    const bool doubts_answers = answers.run(look, store);
    const StoreOutcome outcome = store.apply(look);
    KnownRecipients known{first_recipients(message.recipients.size()), doubts_answers || outcome.in_doubt};
    std::erase_if(known.recipients, [&](std::uint32_t at) { return !outcome.groups[at].is_known; });
    return known;
}

}  // namespace mailweir

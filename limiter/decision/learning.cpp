#include "limiter/decision/learning.hpp"

#include <map>

#include "common/mail/address.hpp"

namespace mailweir {

SentMail SentMail::of(const Message& message, const RecipientSet& left, TimePoint at) {
    SentMail sent{message.user, message.sender, {}, at};
    for (const std::uint32_t recipient : left) sent.recipients.push_back(message.recipients.at(recipient));
    return sent;
}

std::size_t learn_from(const Rules& rules, std::span<const SentMail> sent, CounterStore& store) {
    std::map<std::string, std::vector<Contact>> by_owner;
    std::size_t learnt_from = 0;
    for (const SentMail& mail : sent) {
        const std::string owner =
            rules.owner_to_learn({.sender = mail.sender, .recipients = mail.recipients, .user = mail.user});
        if (owner.empty()) continue;
        ++learnt_from;
        for (const std::string& to : mail.recipients)
            by_owner[owner].push_back(
                {digest_of(normal_address(to, rules.addresses.tag_separators), rules.digest_key), mail.at});
    }
    for (auto& [owner, contacts] : by_owner) store.learn({owner, rules.correspondents, std::move(contacts)});
    return learnt_from;
}

void unlearn(const Verdict& verdict, CounterStore& store) {
    if (verdict.gained) store.forget(*verdict.gained);
}

}  // namespace mailweir

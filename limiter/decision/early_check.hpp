// EarlyCheck refuses at MAIL or RCPT what is already certain not to fit, so that the client need not send the content,
// and one recipient's limit does not stop the others. It charges nothing; decide() does that at the end of the message.
#pragma once

#include <map>

#include "limiter/decision/verdict.hpp"

namespace mailweir {

class EarlyCheck {
public:
    // One object serves one SMTP transaction. All three arguments must outlive it.
    EarlyCheck(const Rules& rules, const Message& envelope, CounterStore& store);

    std::optional<Refusal> at_mail();
    // A recipient that is not refused counts towards the later ones.
    std::optional<Refusal> at_recipient(std::string_view recipient);

private:
    std::optional<Refusal> check(const std::optional<std::string>& recipient);

    // Whether all the claims fit by what this transaction has seen of their counters, so the store need not be asked.
    [[nodiscard]] bool is_known_to_fit(const StoreRequest& request) const;
    std::optional<Refusal> ask_store(const StoreRequest& request, const std::vector<const Rule*>& claimants);

    const Rules& rules_;
    Origin origin_;
    CounterStore& store_;
    std::vector<const Rule*> refusing_rules_;
    std::map<CounterId, std::uint32_t> recipients_so_far_;
    std::map<CounterId, Amounts> seen_used_;
};

}  // namespace mailweir

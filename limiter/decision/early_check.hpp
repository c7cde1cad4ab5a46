// EarlyCheck refuses at MAIL or RCPT what is already certain not to fit, so that the client need not send the content,
// and one recipient's limit does not stop the others. It charges nothing; decide() does that at the end of the message.
#pragma once

#include <map>
#include <set>

#include "limiter/decision/plan.hpp"

namespace mailweir {

class EarlyCheck {
public:
    // One object serves one SMTP transaction. The rules and the store must outlive it.
    EarlyCheck(const Rules& rules, const Message& envelope, CounterStore& store);

    [[nodiscard]] bool needs_providers() const { return std::ranges::any_of(refusing_rules_, &Rule::needs_providers); }
    // For the domain of the next recipient.
    void add_provider(const std::string& domain, const std::string& provider, bool is_stand_in) {
        if (needs_providers()) envelope_.providers[domain] = provider;
        envelope_.lacks_providers = is_stand_in;
    }

    std::optional<Refusal> at_mail();
    // A recipient that is not refused counts towards the later ones.
    std::optional<Refusal> at_recipient(std::string_view recipient);

private:
    std::optional<Refusal> check(std::optional<std::string_view> recipient);
    // Has the plan ask for the recipients so far too, and not again for a value that they have had.
    void add_recipients_so_far(StoreRequest& request) const;
    // Whether all the claims fit by what this transaction has seen of their counters, so the store need not be asked.
    [[nodiscard]] bool is_known_to_fit(const Plan& plan) const;
    // Returns the reasons to refuse. It settles the plan, and sets each claim's `recipients` to all that it would take.
    std::vector<Refusal> ask_store(Plan& plan);
    void count_recipient(const Plan& plan);

    const Rules& rules_;
    CounterStore& store_;
    std::vector<const Rule*> refusing_rules_;
    Message envelope_;                                      // with only the recipient in question
    std::map<CounterId, std::uint32_t> recipients_so_far_;  // for a distinct claim, the values that were new
    std::set<std::pair<CounterId, Digest>> values_so_far_;
    std::map<CounterId, Amounts> seen_used_;
};

}  // namespace mailweir

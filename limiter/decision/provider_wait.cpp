#include "limiter/decision/provider_wait.hpp"

namespace mailweir {

const Rule& provider_wait() {
    static const Rule rule{.name = "(provider)",
                           .always = true,
                           .action = Action::quarantine,
                           .hold = HoldKind::fixed,
                           .hold_for = std::chrono::milliseconds(500)};
    return rule;
}

std::optional<WithProviders> with_providers(const Rules& rules, const HeldMail& mail, TimePoint now) {
    const auto is_missing = [&](const std::string& to) {
        return !mail.message.providers.contains(recipient_domain_of(to));
    };
    if (!rules.find_provider || !rules.needs_providers(mail.message) ||
        std::ranges::none_of(mail.message.recipients, is_missing))
        return std::nullopt;
    // Mail that a new rule meets may be old already, and still gets the time for one look-up.
    const bool has_waited = std::ranges::count(mail.holds, provider_wait().name, &Hold::rule) > 0;
    const bool may_wait = !mail.by_operator && (!has_waited || now < mail.arrived + std::chrono::hours(1));
    WithProviders completed{mail};
    Message& message = completed.mail.message;
    message.unresolved.clear();
    message.lacks_providers = false;
    for (const std::string& to : message.recipients) {
        if (!is_missing(to)) continue;
        std::string domain = recipient_domain_of(to);
        auto [provider, is_awaited] = rules.find_provider(domain, rules.addresses.provider_names);
        completed.is_awaited = completed.is_awaited || is_awaited;
        if (provider) {
            message.providers.emplace(std::move(domain), std::move(*provider));
            continue;
        }
        message.lacks_providers = true;
        if (may_wait) message.unresolved.insert(std::move(domain));
    }
    return completed;
}

void stretch_provider_waits(std::vector<HeldRecipients>& held, Duration waited) {
    for (HeldRecipients& part : held)
        for (Hold& hold : part.holds)
            if (hold.rule == provider_wait().name)
                hold.wait = std::clamp<Duration>(waited / 4, hold.wait, std::chrono::minutes(1));
}

}  // namespace mailweir

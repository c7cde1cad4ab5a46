#include "milter/session/provider_search.hpp"

namespace mailweir {

ProviderSearch::ProviderSearch(ProviderCache& cache, const Rules& rules, const std::function<void()>& before_long_wait)
    : cache_(cache),
      rules_(rules),
      before_long_wait_(before_long_wait),
      timeout_(cache.timeout()),
      patience_(timeout_) {}

void ProviderSearch::begin(const std::string& domain) {
    constexpr std::size_t urgent_for_each_message = 10;
    cache_.prefetch(domain, ++begun_ <= urgent_for_each_message);
}

ProviderCache::Found ProviderSearch::find(const std::string& domain) {
    patience_ = std::max(patience_, timeout_ / 50);
    return cache_.find(domain, rules_.addresses.provider_names, patience_, before_long_wait_);
}

void ProviderSearch::complete(Message& message) {
    const bool only_paces =
        std::ranges::all_of(rules_.list, [](const Rule& rule) { return rule.paces() || !rule.needs_providers(); });
    Duration patience = only_paces ? timeout_ / 10 : timeout_;
    for (const std::string& recipient : message.recipients) {
        std::string domain = recipient_domain_of(recipient);
        if (message.providers.contains(domain) || message.unresolved.contains(domain)) continue;
        auto [provider, trouble] = cache_.find(domain, rules_.addresses.provider_names, patience, before_long_wait_);
        if (trouble.empty())
            message.providers.emplace(std::move(domain), std::move(provider));
        else
            message.unresolved.insert(std::move(domain));
    }
    message.lacks_providers = !message.unresolved.empty();
}

}  // namespace mailweir

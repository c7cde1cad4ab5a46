#include "providers/feedback/deferral_watch.hpp"

#include "common/base/hash.hpp"

namespace mailweir {
namespace {

constexpr std::size_t recipients_watched = 40;
constexpr Duration time_watched = std::chrono::minutes(10);

struct DeferredShare {
    std::size_t deferred = 0;
    std::size_t all = 0;

    void add(bool is_deferred) { *this = {deferred + (is_deferred ? 1 : 0), all + 1}; }
    [[nodiscard]] bool is_real() const { return deferred >= 10 && deferred * 4 >= all; }
};

}  // namespace

Throttled DeferralWatch::note(const std::string& provider, const Attempt& attempt) {
    constexpr std::size_t max_providers = 2000;
    if (latest_.size() >= max_providers && !latest_.contains(provider))
        std::erase_if(latest_, [](const auto& one) { return !one.second.full(); });
    if (latest_.size() >= max_providers) latest_.clear();
    auto& latest = latest_.try_emplace(provider, recipients_watched).first->second;
    if (const auto same = std::ranges::find(latest, attempt.recipient, &Attempt::recipient); same != latest.end())
        latest.erase(same);
    latest.push_back(attempt);
    if (!attempt.is_deferred) return Throttled::no_mail;

    DeferredShare of_provider;
    std::map<std::uint64_t, DeferredShare> by_customer;
    for (const Attempt& one : latest) {
        if (one.at + time_watched < attempt.at) continue;
        of_provider.add(one.is_deferred);
        if (!one.is_of_provider) by_customer[one.domain].add(one.is_deferred);
    }
    std::size_t of_worst_customer = 0;
    for (const auto& [domain, share] : by_customer) of_worst_customer = std::max(of_worst_customer, share.deferred);
    constexpr std::size_t more_than_chance = 3;
    if (of_provider.is_real() && of_provider.deferred >= of_worst_customer + more_than_chance)
        return Throttled::this_server;
    return by_customer[attempt.domain].is_real() ? Throttled::one_domain : Throttled::no_mail;
}

void DeferralWatch::note_route(const std::string& provider) {
    routes_.push_back(hash64(provider));
}

bool DeferralWatch::is_main_route(const std::string& provider) const {
    return static_cast<std::size_t>(std::ranges::count(routes_, hash64(provider))) * 4 >= routes_.size();
}

}  // namespace mailweir

// The ProviderCache knows which provider each recipient domain has. An entry that is past its TTL still answers while
// it is looked up again, and goes on answering if that fails. So only the first mail to a domain ever waits for the
// DNS. Every method may be called from any thread, and domains must be normalised.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <unordered_map>

#include "limiter/model/provider.hpp"
#include "providers/dns/mx_resolver.hpp"
#include "providers/status.hpp"

namespace mailweir {

class ProviderCache {
public:
    ProviderCache() = default;
    ProviderCache(const ProviderCache&) = delete;
    ProviderCache& operator=(const ProviderCache&) = delete;
    ~ProviderCache() { configure(std::nullopt); }

    // Without settings it looks nothing up. The entries stay unless the servers change.
    void configure(const std::optional<DnsSettings>& settings);

    // Starts the look-up, if one is due, and returns at once.
    void prefetch(const std::string& domain, bool is_urgent);
    // The same, but it returns the provider if the DNS has answered by now.
    ProviderSoFar find_now(const std::string& domain, const ProviderNames& names);
    // Begins anew with the system's servers, if /etc/resolv.conf has changed. It is for one thread at a time.
    void follow_system_servers();

    struct Found {
        std::string provider;
        std::string trouble;  // if the DNS has never answered, so that the domain stands for itself
    };
    // Waits for a first answer for up to `patience`, which it lowers by the time that it has taken. If the answer does
    // not come at once, it calls `before_long_wait`.
    Found find(const std::string& domain, const ProviderNames& names, Duration& patience,
               const std::function<void()>& before_long_wait = {});
    // Neither waits nor starts a look-up.
    std::string known(const std::string& domain, const ProviderNames& names);

    [[nodiscard]] Duration timeout() const;
    [[nodiscard]] std::optional<DnsStatus> status() const;

private:
    using Moment = std::chrono::steady_clock::time_point;

    struct Entry {
        std::string domain;
        std::vector<std::string> hosts;
        std::string trouble = "no answer in time";  // empty once there has been one
        bool is_asking = false;
        Moment awaited_until;  // only the first look-up is waited for
        Moment expires;
    };

    // Returns null for a domain that the DNS cannot have.
    Entry* fresh_entry(const std::string& domain, bool is_urgent);
    void restart(const std::optional<DnsSettings>& settings);
    void take_answer(const std::string& domain, MxAnswer answer);

    std::mutex configure_mutex_;  // for the next one, and for a whole change of the settings
    std::string system_servers_;  // /etc/resolv.conf, as it was when the resolver began
    mutable std::mutex mutex_;
    std::condition_variable answered_;
    DnsSettings settings_;
    std::list<Entry> entries_;  // the last one used comes first
    std::unordered_map<std::string_view, std::list<Entry>::iterator> by_domain_;
    DnsStatus status_;
    std::unique_ptr<MxResolver> resolver_;
};

}  // namespace mailweir

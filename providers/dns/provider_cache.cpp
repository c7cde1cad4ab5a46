#include "providers/dns/provider_cache.hpp"

#include <algorithm>

#include "common/base/file.hpp"
#include "common/base/log.hpp"
#include "common/base/text.hpp"

namespace mailweir {
namespace {

// Of hosts that are equally preferred, the provider that sorts first wins, whatever order the DNS gives them in.
std::string provider_among(const std::vector<std::string>& hosts, const std::string& domain,
                           const ProviderNames& names) {
    std::optional<std::string> first;
    for (const std::string& host : hosts) keep_earliest(first, provider_of(host, names));
    return first ? *first : provider_of(domain, names);
}

std::string resolv_conf() {
    try {
        return read_file("/etc/resolv.conf");
    } catch (const std::runtime_error&) {
        return "";
    }
}

}  // namespace

void ProviderCache::configure(const std::optional<DnsSettings>& settings) {
    const std::scoped_lock lock(configure_mutex_);
    restart(settings);
}

void ProviderCache::follow_system_servers() {
    const std::scoped_lock lock(configure_mutex_);
    if (resolver_ && settings_.servers.empty() && resolv_conf() != system_servers_) restart(DnsSettings(settings_));
}

void ProviderCache::restart(const std::optional<DnsSettings>& settings) {
    if (settings) system_servers_ = resolv_conf();
    std::unique_ptr<MxResolver> resolver;
    if (settings)
        resolver = std::make_unique<MxResolver>(
            *settings, [this](const std::string& domain, MxAnswer answer) { take_answer(domain, std::move(answer)); });

    // The old resolver ends after the lock is released, since its thread may be waiting for that.
    const std::scoped_lock lock(mutex_);
    resolver_.swap(resolver);
    if (!settings || settings->servers != settings_.servers) {
        by_domain_.clear();
        entries_.clear();
        status_.failures_in_a_row = 0;
    }
    for (Entry& entry : entries_) {
        if (!entry.trouble.empty()) entry.expires = {};
        if (std::exchange(entry.is_asking, false) && resolver_) entry.is_asking = resolver_->ask(entry.domain, false);
    }
    settings_ = settings.value_or(DnsSettings());
}

ProviderCache::Entry* ProviderCache::fresh_entry(const std::string& domain, bool is_urgent) {
    constexpr std::size_t longest_name = 253;
    const Moment now = std::chrono::steady_clock::now();
    if (const auto found = by_domain_.find(domain); found != by_domain_.end()) {
        entries_.splice(entries_.begin(), entries_, found->second);
    } else {
        if (!resolver_ || domain.size() > longest_name || !is_word(domain, ".-_") ||
            domain.find('.') == std::string::npos)
            return nullptr;
        for (; entries_.size() >= settings_.cache_size; entries_.pop_back()) by_domain_.erase(entries_.back().domain);
        entries_.push_front({.domain = domain, .awaited_until = now + settings_.timeout});
        by_domain_.emplace(entries_.front().domain, entries_.begin());
    }
    Entry& entry = entries_.front();
    if (entry.expires <= now && !entry.is_asking && resolver_)
        entry.is_asking = resolver_->ask(domain, is_urgent && !entry.trouble.empty());
    return &entry;
}

void ProviderCache::prefetch(const std::string& domain, bool is_urgent) {
    const std::scoped_lock lock(mutex_);
    fresh_entry(domain, is_urgent);
}

ProviderSoFar ProviderCache::find_now(const std::string& domain, const ProviderNames& names) {
    const std::scoped_lock lock(mutex_);
    const Entry* entry = fresh_entry(domain, false);
    if (entry == nullptr) return {provider_of(domain, names)};
    if (entry->trouble.empty()) return {provider_among(entry->hosts, domain, names)};
    return {.is_awaited = entry->is_asking && std::chrono::steady_clock::now() < entry->awaited_until};
}

ProviderCache::Found ProviderCache::find(const std::string& domain, const ProviderNames& names, Duration& patience,
                                         const std::function<void()>& before_long_wait) {
    std::unique_lock lock(mutex_);
    const Entry* entry = fresh_entry(domain, true);
    if (entry != nullptr && !entry->trouble.empty()) {
        const Moment start = std::chrono::steady_clock::now();
        const auto has_ended = [&] {
            const auto found = by_domain_.find(domain);
            entry = found == by_domain_.end() ? nullptr : &*found->second;
            return entry == nullptr || !entry->is_asking;
        };
        const Moment deadline = std::min<Moment>(entry->awaited_until, start + patience);
        const Moment soon = start + std::chrono::milliseconds(2);
        if (before_long_wait && deadline > soon && !answered_.wait_until(lock, soon, has_ended)) {
            lock.unlock();
            before_long_wait();
            lock.lock();
        }
        answered_.wait_until(lock, deadline, has_ended);
        patience -= std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - start);
    }
    if (entry == nullptr) return {provider_of(domain, names)};
    return {provider_among(entry->hosts, domain, names), entry->trouble};
}

std::string ProviderCache::known(const std::string& domain, const ProviderNames& names) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_domain_.find(domain);
    return found == by_domain_.end() ? provider_of(domain, names) : provider_among(found->second->hosts, domain, names);
}

void ProviderCache::take_answer(const std::string& domain, MxAnswer answer) {
    const bool has_failed = !answer.trouble.empty();
    if (has_failed) Log("milter").info("dns_failed", {{"domain", domain}, {"reason", answer.trouble}});
    const std::scoped_lock lock(mutex_);
    ++status_.lookups;
    status_.failures += has_failed ? 1 : 0;
    const bool is_other_domain = !status_.trouble.starts_with(domain + ':');
    status_.failures_in_a_row = has_failed ? status_.failures_in_a_row + (is_other_domain ? 1 : 0) : 0;
    status_.trouble = has_failed ? domain + ": " + answer.trouble : "";

    const auto found = by_domain_.find(domain);
    if (found == by_domain_.end()) return;
    Entry& entry = *found->second;
    entry.is_asking = false;
    entry.awaited_until = {};
    entry.expires = std::chrono::steady_clock::now() + std::clamp(answer.ttl, settings_.min_ttl, settings_.max_ttl);
    if (!has_failed) entry.hosts = std::move(answer.hosts);
    if (!entry.trouble.empty()) entry.trouble = std::move(answer.trouble);
    answered_.notify_all();
}

Duration ProviderCache::timeout() const {
    const std::scoped_lock lock(mutex_);
    return settings_.timeout;
}

std::optional<DnsStatus> ProviderCache::status() const {
    const std::scoped_lock lock(mutex_);
    DnsStatus status = status_;
    status.cached = entries_.size();
    return resolver_ ? std::optional(status) : std::nullopt;
}

}  // namespace mailweir

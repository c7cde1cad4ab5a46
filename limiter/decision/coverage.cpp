#include "limiter/decision/coverage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"

namespace mailweir {
namespace {

bool leaves_site(const Origin& origin, const std::string& recipient, Destination destination) {
    if (destination == Destination::own_mailbox || origin.is_internal(recipient)) return false;
    const bool is_local = origin.message->local;
    if (destination == Destination::other_site || (!origin.options->own_domains.empty() && !is_local)) return true;
    // Only the site's own clients may relay. Mail to the sender's domain is mostly a program's, for the host's root.
    const std::string_view domain = domain_of(recipient);
    return (is_local || !origin.user.empty() || (origin.client && origin.client->is_private())) &&
           domain != domain_of(origin.sender) && domain != "localhost";
}

bool covers(const Rule& rule, const Origin& origin, const std::string& recipient, TimePoint now) {
    return (rule.always || rule.has_counters()) && rule.has_key_for(origin, recipient, true) &&
           rule.applies_to(origin, true) && rule.applies_at(now) && rule.applies_to_recipient(origin, recipient);
}

}  // namespace

OutboundRecipients outbound_recipients(const Rules& rules, const Message& message,
                                       std::span<const Destination> destinations, TimePoint now) {
    OutboundRecipients outbound;
    const Origin origin(message, rules.addresses);
    for (std::size_t i = 0; i < destinations.size(); ++i) {
        const std::string recipient = normal_address(message.recipients.at(i), rules.addresses.tag_separators);
        if (!leaves_site(origin, recipient, destinations[i])) continue;
        ++outbound.all;
        if (std::ranges::none_of(rules.list, [&](const Rule& rule) { return covers(rule, origin, recipient, now); }))
            ++outbound.uncovered;
    }
    return outbound;
}

std::string MailSource::text() const {
    const std::string way = local ? "the sendmail command" : client + (listener.empty() ? "" : " on port " + listener);
    return way + (has_login ? ", with a login" : ", without a login");
}

void CoverageTally::add(const Message& message, OutboundRecipients recipients) {
    constexpr std::size_t longest_domain = 253;
    outbound += recipients.all;
    uncovered += recipients.uncovered;
    if (recipients.uncovered == 0) return;
    MailSource source{message.connected_client(), message.local ? "" : message.listener_port, message.local,
                      !message.user.empty()};
    sources.add(source, recipients.uncovered);
    source.sender_domain = normal_domain(domain_of(message.sender).substr(0, longest_domain));
    domains.add(source, recipients.uncovered);
}

std::string UncoveredSource::text() const {
    std::vector<std::string> domains;
    domains.reserve(sender_domains.size());
    for (const auto& [domain, count] : sender_domains)
        domains.push_back(fmt::format("{} ({})", domain.empty() ? "<>" : domain, count));
    return fmt::format("{} from {}{}{}", recipients, source.text(), domains.empty() ? "" : "; senders in ",
                       fmt::join(domains, ", "));
}

Coverage Coverage::of(std::span<const CoverageTally* const> tallies, TimePoint since) {
    constexpr std::size_t sources_named = 5;
    constexpr std::size_t domains_named = 3;
    Coverage coverage{since};
    std::map<MailSource, std::uint64_t> by_source;
    std::map<MailSource, std::uint64_t> by_domain;
    for (const CoverageTally* tally : tallies) {
        coverage.outbound += tally->outbound;
        coverage.uncovered += tally->uncovered;
        tally->sources.add_to(by_source);
        tally->domains.add_to(by_domain);
    }
    for (auto& [source, recipients] : largest_of(by_source, sources_named))
        coverage.sources.push_back({std::move(source), recipients});
    for (auto& [source, recipients] : largest_of(by_domain, by_domain.size())) {
        std::string domain = std::exchange(source.sender_domain, "");
        const auto named = std::ranges::find(coverage.sources, source, &UncoveredSource::source);
        if (named != coverage.sources.end() && named->sender_domains.size() < domains_named)
            named->sender_domains.push_back({std::move(domain), recipients});
    }
    return coverage;
}

void Coverage::add(const Coverage& other) {
    since = std::max(since, other.since);
    outbound += other.outbound;
    uncovered += other.uncovered;
    for (const UncoveredSource& source : other.sources) {
        const auto same = std::ranges::find(sources, source.source, &UncoveredSource::source);
        if (same == sources.end()) {
            sources.push_back(source);
            continue;
        }
        same->recipients += source.recipients;
        for (const UncoveredDomain& domain : source.sender_domains) {
            const auto known = std::ranges::find(same->sender_domains, domain.domain, &UncoveredDomain::domain);
            if (known == same->sender_domains.end())
                same->sender_domains.push_back(domain);
            else
                known->recipients += domain.recipients;
        }
    }
    std::ranges::stable_sort(sources, std::greater(), &UncoveredSource::recipients);
}

std::string Coverage::text() const {
    return fmt::format("{} of {} ({}) {} under no rule", uncovered, counted(outbound, "outbound recipient"),
                       share_in_words(uncovered, outbound), uncovered == 1 ? "was" : "were");
}

}  // namespace mailweir

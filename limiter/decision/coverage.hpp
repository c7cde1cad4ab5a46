// Coverage tells how much of the mail that leaves the site is under no rule, and where that mail comes from. It counts
// recipients. A dry run covers the mail that it applies to, and a cap on one message covers none.
#pragma once

#include <span>

#include "common/base/leaders.hpp"
#include "limiter/rules/rule.hpp"

namespace mailweir {

// What the MTA has said of a recipient.
enum class Destination : std::uint8_t { unknown, own_mailbox, other_site };

struct OutboundRecipients {
    std::uint64_t all = 0;
    std::uint64_t uncovered = 0;
};

// The destinations are in the order of the recipients. The message must have its identity.
OutboundRecipients outbound_recipients(const Rules& rules, const Message& message,
                                       std::span<const Destination> destinations, TimePoint now);

// It is stored, so its members must keep their names.
struct MailSource {
    std::string client;
    std::string listener;  // its port; empty in a replay, and for the sendmail command
    bool local = false;
    bool has_login = false;
    std::string sender_domain;  // only in a tally of domains

    // "127.0.0.1 on port 25, without a login"
    [[nodiscard]] std::string text() const;
    auto operator<=>(const MailSource&) const = default;
};
BOOST_DESCRIBE_STRUCT(MailSource, (), (client, listener, local, has_login, sender_domain))

// It is stored, so its members must keep their names.
struct CoverageTally {
    void add(const Message& message, OutboundRecipients recipients);

    std::uint64_t outbound = 0;
    std::uint64_t uncovered = 0;
    // Redirected mail has a great many senders' domains, which must not split its source.
    Leaders<MailSource, 16> sources;
    Leaders<MailSource, 16> domains;
};
BOOST_DESCRIBE_STRUCT(CoverageTally, (), (outbound, uncovered, sources, domains))

struct UncoveredDomain {
    std::string domain;  // empty for the null sender
    std::uint64_t recipients = 0;
};
BOOST_DESCRIBE_STRUCT(UncoveredDomain, (), (domain, recipients))

struct UncoveredSource {
    MailSource source;
    std::uint64_t recipients = 0;
    std::vector<UncoveredDomain> sender_domains;  // the largest few

    [[nodiscard]] std::string text() const;
};
BOOST_DESCRIBE_STRUCT(UncoveredSource, (), (source, recipients, sender_domains))

struct Coverage {
    static Coverage of(std::span<const CoverageTally* const> tallies, TimePoint since);

    // Adds another node's.
    void add(const Coverage& other);

    // Whether it is enough to warn of: a twentieth of the outbound mail, or enough to get a server listed.
    [[nodiscard]] bool has_large_gap() const {
        return uncovered >= 1000 || (uncovered >= 20 && uncovered * 20 >= outbound);
    }
    // "310 of 4000 outbound recipients (7.8%) were under no rule"
    [[nodiscard]] std::string text() const;

    TimePoint since;
    std::uint64_t outbound = 0;
    std::uint64_t uncovered = 0;
    std::vector<UncoveredSource> sources;  // the largest few, the largest first
};
BOOST_DESCRIBE_STRUCT(Coverage, (), (since, outbound, uncovered, sources))

}  // namespace mailweir

// What the milter knows of the DNS, of the MTA's log and of providers, and the requests that ask for it. It is all this
// node's own.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "common/base/time.hpp"
#include "limiter/model/message.hpp"
#include "maillog/reply_table.hpp"

namespace mailweir {

struct DnsStatus {
    std::uint64_t lookups = 0;
    std::uint64_t failures = 0;
    std::uint64_t cached = 0;
    std::uint64_t failures_in_a_row = 0;
    std::string trouble;  // of the last one

    // A few may well be the fault of the domains.
    [[nodiscard]] bool is_down() const { return failures_in_a_row >= 5; }
};
BOOST_DESCRIBE_STRUCT(DnsStatus, (), (lookups, failures, cached, failures_in_a_row, trouble))

// In attempts for one recipient, so a recipient may be deferred many times.
struct OutcomeCounts {
    std::uint64_t sent = 0;
    std::uint64_t deferred = 0;
    std::uint64_t bounced = 0;
    std::uint64_t throttled = 0;  // replies, which are mostly also among the deferred
    std::uint64_t forwarded = 0;  // of the sent and the bounced, those that no milter has seen

    [[nodiscard]] std::uint64_t attempts() const { return sent + deferred + bounced; }
};
BOOST_DESCRIBE_STRUCT(OutcomeCounts, (), (sent, deferred, bounced, throttled, forwarded))

// It is stored, so its members must keep their names.
struct ProviderOutcomes {
    std::string provider;
    OutcomeCounts counts;
    TimePoint since;
    TimePoint last_seen;
    std::string last_reply;  // the last that was no success
    std::optional<TimePoint> last_reply_at;
    bool is_named_by_dns = false;  // some domain's MX has had this provider, as none has a smarthost
};
BOOST_DESCRIBE_STRUCT(ProviderOutcomes, (),
                      (provider, counts, since, last_seen, last_reply, last_reply_at, is_named_by_dns))

struct FeedbackStatus {
    std::string log;
    std::string trouble;                    // why it cannot be followed
    std::optional<TimePoint> last_attempt;  // when one was last read
    std::optional<TimePoint> quiet_since;   // when mail passed that no attempt has followed, if that is too long ago
    OutcomeCounts counts;                   // since the start
    std::uint64_t failures = 0;             // that have counted against a sender
    std::uint64_t complaints = 0;           // likewise
    std::uint64_t unmatched_reports = 0;    // recipients in reports on mail that this node does not know
    std::vector<ProviderOutcomes> busiest;

    [[nodiscard]] bool is_up() const { return trouble.empty() && !quiet_since; }
};
BOOST_DESCRIBE_STRUCT(FeedbackStatus, (),
                      (log, trouble, last_attempt, quiet_since, counts, failures, busiest, complaints,
                       unmatched_reports))

struct AskProviders {
    static constexpr std::string_view name = "providers";
    using Reply = std::optional<std::vector<ProviderOutcomes>>;  // the busiest first; nothing without [feedback]
};
BOOST_DESCRIBE_STRUCT(AskProviders, (), ())

// Returns the keys that are backed off, as counters have them.
struct AskBackedOffKeys {
    static constexpr std::string_view name = "backed_off_keys";
    using Reply = std::vector<std::string>;
};
BOOST_DESCRIBE_STRUCT(AskBackedOffKeys, (), ())

struct AskReplyTable {
    static constexpr std::string_view name = "reply_table";
    using Reply = maillog::ReplyTable;
};
BOOST_DESCRIBE_STRUCT(AskReplyTable, (), ())

struct ProvidersFound {
    std::map<std::string, std::string> providers;  // as for Message::providers
    std::map<std::string, std::string> troubles;   // by domain, for those that the DNS has not answered for
};
BOOST_DESCRIBE_STRUCT(ProvidersFound, (), (providers, troubles))

// Looks up the providers of the message's recipients, if a rule may need them or `always` is set.
struct FindProviders {
    static constexpr std::string_view name = "find_providers";
    using Reply = ProvidersFound;

    Message message;
    bool always = false;
};
BOOST_DESCRIBE_STRUCT(FindProviders, (), (message, always))

}  // namespace mailweir

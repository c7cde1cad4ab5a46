// A ReplyTable tells what it means that a receiver has not taken mail: that it throttles, that it blocks this server,
// or only that this recipient cannot have the message. Any list of phrases lags, so a reply that is not recognised
// blames nobody and slows nothing by itself. The built-in phrases are in replies.txt.
#pragma once

#include <array>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>
#include <boost/describe/enum.hpp>

#include "limiter/model/outcome_kind.hpp"
#include "maillog/delivery_attempt.hpp"

namespace mailweir::maillog {

enum class ReplyKind : std::uint8_t {
    ordinary,
    dead,
    neutral,
    blocklist,
    sender_throttling,
    throttling,
    block,
    unreachable,
    unknown
};
BOOST_DESCRIBE_ENUM(ReplyKind, ordinary, dead, neutral, blocklist, sender_throttling, throttling, block, unreachable,
                    unknown)

struct ReplyKindInfo {
    std::string_view name;
    std::string_view about;  // follows "It is about"
    bool may_be_set = true;  // by a glob
};

// In the order of ReplyKind, which is also that in which [feedback.replies] is tried.
inline constexpr auto reply_kinds = std::to_array<ReplyKindInfo>({
    {"ordinary", "one mailbox, one domain or the message"},
    {"dead", "an address or a domain that does not exist"},
    {"neutral", "greylisting, or how the site has set up TLS and the authentication of its mail"},
    {"blocklist", "a blocklist that has this server"},
    {"sender_throttling", "the rate of one sender's domain"},
    {"throttling", "the rate of this server"},
    {"block", "this server"},
    {"unreachable", "a host that does not answer", false},
    {"unknown", "nothing that mailweir recognises", false},
});

struct ReplyMeaning {
    ReplyKind kind = ReplyKind::unknown;
    OutcomeKind blame = OutcomeKind::none;  // what it counts as for the sender
    std::string text;                       // as it was compared
    std::string_view glob;                  // that has matched, and its heading; they live as long as the table
    std::string_view heading;

    [[nodiscard]] bool is_throttling() const {
        return kind == ReplyKind::throttling || kind == ReplyKind::sender_throttling;
    }
    // Returns a text that is the same for equal refusals, if such a refusal may only seem to be about its mail. Any
    // site has many senders who write to dead addresses, so those have none.
    [[nodiscard]] std::string fingerprint() const;
    // Whether many such deferrals may mean that the provider wants less mail.
    [[nodiscard]] bool may_show_overload() const {
        return kind != ReplyKind::ordinary && kind != ReplyKind::dead && kind != ReplyKind::neutral &&
               kind != ReplyKind::sender_throttling;
    }
};

struct ReplyGlob {
    std::string glob;
    ReplyKind kind = ReplyKind::unknown;
    std::string heading;

    bool operator==(const ReplyGlob&) const = default;
};
BOOST_DESCRIBE_STRUCT(ReplyGlob, (), (glob, kind, heading))

struct ReplyTable {
    // The glob is in lower case, and for the whole reply. The first that matches wins, and wins over the built-in ones.
    void add(std::string glob, std::string_view kind);
    [[nodiscard]] ReplyMeaning meaning_of(const DeliveryAttempt& attempt) const;

    bool operator==(const ReplyTable&) const = default;

    std::vector<ReplyGlob> own;
};
BOOST_DESCRIBE_STRUCT(ReplyTable, (), (own))

}  // namespace mailweir::maillog

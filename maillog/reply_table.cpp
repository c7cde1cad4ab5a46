#include "maillog/reply_table.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "common/base/text.hpp"

namespace mailweir::maillog {
namespace {

using ReplyKind = ReplyTable::Kind;
using ReplyGlobs = std::vector<std::pair<std::string, ReplyKind>>;

ReplyGlobs built_in_replies() {
    ReplyGlobs globs;
    const auto add = [&](ReplyKind kind, std::initializer_list<const char*> patterns) {
        for (const char* pattern : patterns) globs.emplace_back(pattern, kind);
    };
    // No such mailbox, or one that is full or disabled; greylisting, of which the last is rspamd's.
    add(ReplyKind::ordinary,
        {"???[ -]?.1.[12] *", "???[ -]?.1.10 *", "???[ -]?.2.[12] *", "*mailbox*full*", "*over*quota*",
         "*mailbox*quota*", "*gr[ae]ylist*", "*gr[ae]y[ -]list*", "*postgrey*", "451 4.7.1 try again later"});
    add(ReplyKind::blocklist,
        {"*spamhaus*", "*spamcop*", "*barracuda*reputation*", "*barracudacentral*", "*uceprotect*", "*abusix*",
         "*dnsbl*", "*[!a-z]rbl[!a-z]*", "*[!a-z]rbl", "*blocked using*", "*bl[ao]cklist*", "*bl[ao]ck[ -]list*"});
    add(ReplyKind::throttling,
        {"*rate[ -]limit*", "*ratelimit*", "*throttl*", "*unusual rate*", "*too fast*", "*too many connections*",
         "*too many concurrent*", "*too many messages*", "*too much mail*", "*server busy*", "*\\[ts[s0]*"});
    // Reverse DNS, Gmail's and Microsoft's codes for an address that they distrust, and words for the same.
    add(ReplyKind::block,
        {"???[ -]5.7.2[58] *", "???[ -]5.7.6[0-4][0-9] *", "???[ -]5.7.511 *", "???[ -]5.7.708 *",
         "*client host*reject*", "*client host*blocked*", "*[!a-z]ip[!a-z]*block*", "*[!a-z]ip[!a-z]*banned*",
         "*banned sending ip*", "*[!a-z]ip[!a-z]*reputation*", "*poor reputation*", "*reverse dns*", "*ptr record*"});
    return globs;
}

// A receiver repeats addresses in its reply, and with those a sender could choose what the reply means.
std::string without_addresses(std::string_view reply) {
    constexpr std::size_t max_length = 1000;
    std::string text;
    bool is_in_brackets = false;
    for (const std::string_view word : split(reply.substr(0, max_length), ' ')) {
        is_in_brackets = is_in_brackets || word.starts_with("<\"");
        if (!is_in_brackets && !word.empty() && word.find('@') == std::string_view::npos)
            text.append(text.empty() ? "" : " ").append(word);
        is_in_brackets = is_in_brackets && word.find('@') == std::string_view::npos;
    }
    return lower_case(text);
}

std::optional<ReplyKind> kind_among(const ReplyGlobs& globs, const std::string& reply) {
    const auto found = std::ranges::find_if(
        globs, [&](const auto& glob) { return ::fnmatch(glob.first.c_str(), reply.c_str(), 0) == 0; });
    return found == globs.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

ReplyMeaning ReplyTable::meaning_of(const DeliveryAttempt& attempt) const {
    if (attempt.status == DeliveryAttempt::Status::sent) return {};
    static const ReplyGlobs built_in = built_in_replies();
    const std::string reply = without_addresses(attempt.reply);
    std::optional<Kind> kind = reply.empty() ? Kind::ordinary : kind_among(own, reply);
    if (!kind) kind = kind_among(built_in, reply);

    const bool has_throttling_code = reply.starts_with("421") || (reply.starts_with('4') && reply.find("4.7.") == 4);
    const bool is_ordinary = kind.value_or(Kind::ordinary) == Kind::ordinary;
    return {.is_throttling = kind == Kind::throttling || (has_throttling_code && kind != Kind::ordinary),
            .names_blocklist = kind == Kind::blocklist,
            .is_failure = attempt.status == DeliveryAttempt::Status::bounced && is_ordinary && !attempt.at_greeting};
}

}  // namespace mailweir::maillog

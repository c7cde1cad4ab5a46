// What the commands on keys have in common.
#pragma once

#include <fmt/format.h>

#include "admin/queue/site_queue.hpp"
#include "common/base/argument.hpp"
#include "common/control/call.hpp"
#include "common/redis/protocol.hpp"
#include "limiter/service/key_requests.hpp"

namespace mailweir {

inline Argument key_argument() {
    return {.name = "key",
            .help = "A key or pattern, such as user:alice@example.org, user:@example.org or client:192.0.2.0/24",
            .spelling = "KEY",
            .is_required = true};
}

// A full Redis still answers commands, so there is a warning for it only with `effect_if_full`.
inline void warn_of_store(ControlPeer& milter, std::string_view effect, std::string_view effect_if_full,
                          std::vector<std::string>& warnings) {
    const std::string trouble = call(milter, AskStoreTrouble());
    if (RedisFull::is_told_by(trouble)) effect = effect_if_full;
    if (!trouble.empty() && !effect.empty())
        warnings.push_back(fmt::format("the store is down ({}), so {}", trouble, effect));
}

inline std::string never_seen(std::string_view key) {
    return fmt::format("no mail of {} has been counted lately or is held: check the spelling", key);
}

// Anybody can use a sender's address, so for such a key the queue may hold mail of other domains' logins.
inline bool may_see_all_mail_of(const std::string& key, const Scope& scope) {
    return scope.is_whole_site() || key.starts_with("user");
}

inline Forgotten forget_all_pages(ControlPeer& milter, Forget request) {
    Forgotten sum;
    for (bool more = true; more; more = request.cursor != 0) {
        const Forgotten page = call(milter, request);
        sum = {page.patterns, sum.keys + page.keys, sum.correspondents + page.correspondents};
        request.cursor = page.next;
    }
    return sum;
}

}  // namespace mailweir

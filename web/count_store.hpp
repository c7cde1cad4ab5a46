// The CountStore keeps the counts that callers of the API have been shown, so that a later request can be bound to one
// by its token, `up_to`. Counts are kept in memory, which a full disk cannot deny an operator. Past a limit in bytes,
// the caller that has the most loses the one that it has used least lately. Any thread may use it.
#pragma once

#include <list>
#include <mutex>
#include <string>

#include "admin/queue/mail_count.hpp"

namespace mailweir {

class CountStore {
public:
    // Throws CountOutdated if the token is not one of this process's, or its count has been dropped.
    MailCount find(const std::string& token);
    // Returns the count's token. `earlier` is the token of the slice that it continues, or "". That token keeps its
    // meaning, so a slice may be asked for twice. Throws BadValue if the count alone is past the limit.
    std::string keep(MailCount count, const std::string& earlier, const std::string& owner);

private:
    struct Kept {
        std::string name;
        std::string owner;
        MailCount count;
    };

    void make_room();

    std::mutex mutex_;
    std::list<Kept> kept_;  // The one that was used last comes last.
};

}  // namespace mailweir

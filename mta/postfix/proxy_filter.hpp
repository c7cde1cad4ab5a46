// An smtpd with an smtpd_proxy_filter never shows a milter the end of a message, so mailweir can neither count nor hold
// its mail. The filter's way back does, but as mail from the filter: without the client and without the login.
#pragma once

#include "mta/postfix/postfix_site.hpp"

namespace mailweir {

struct ProxiedService {
    const PostfixService* service = nullptr;
    bool takes_logins = false;
    std::string effect;  // a sentence on what its mail escapes
    std::string mend;    // commands that put the same filter behind the queue, one on each line
};

std::vector<ProxiedService> proxied_ways_in(const PostfixSite& site);

}  // namespace mailweir

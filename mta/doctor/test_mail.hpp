// Sends the message of `mailweir doctor --test-mail`. The milter holds that one message whatever the rules say, and
// does not count it. The functions follow it through the sidecar and back into the MTA, and add what became of it to
// the findings. If it cannot be released, it is deleted.
#pragma once

#include "mta/base/findings.hpp"
#include "mta/postfix/postfix_site.hpp"

namespace mailweir {

// The address as it is typed. Throws BadValue unless it is one plain address.
std::string test_recipient(std::string_view text);

// With Postfix's sendmail command.
void send_test_mail(const PostfixSite& site, const std::string& recipient, Findings& findings);
// By SMTP from loopback to one of Sendmail's daemons.
void send_test_mail(const Path& sendmail_cf, const Config& config, const std::string& recipient, Findings& findings);

}  // namespace mailweir

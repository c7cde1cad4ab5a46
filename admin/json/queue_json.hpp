// The JSON forms of the results of the commands on held mail.
#pragma once

#include "admin/json/json.hpp"
#include "admin/queue_types.hpp"
#include "common/mail/message_text.hpp"

namespace mailweir {

Json json_of(const Listing& mail);
// Describes a message that an action has touched, or in a dry run would have.
Json json_of(const Listing& mail, const QueueActionRequest& request);
Json json_of(const MessageDetails& message);
Json json_of(const MessageText& text);
Json json_of(const MailTotals& totals);
Json json_of(const KeyTotals& totals);
Json json_of(const GroupTotals& totals);
Json json_of(const PauseResult& result);

}  // namespace mailweir

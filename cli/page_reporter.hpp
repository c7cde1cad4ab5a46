// Keeps the operator informed while a command works through the queue a page at a time. It prints the sidecar's
// warnings, each only once, and shows a running count on a terminal once the work has turned out to be long.
#pragma once

#include <set>
#include <string>

#include "admin/queue/queue_types.hpp"

namespace mailweir {

class PageReporter {
public:
    using MailHandler = std::function<void(const Listing&)>;

    // Returns the handler for one pass over the queue, which passes each message to `on_mail`. The count is shown after
    // the label, as in "Deleted 5000 messages so far", and is erased when the handler is destroyed. Give an empty label
    // if `on_mail` prints, since the count would get in the way.
    PageHandler handler(std::string_view label, MailHandler on_mail);

private:
    std::set<std::string> printed_warnings_;
};

}  // namespace mailweir

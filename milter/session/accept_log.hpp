#pragma once

#include "delayq/spool/envelope.hpp"

namespace mailweir {

// The milter's debug log: all that the rules could see of a message that they have let pass.
inline void log_accepted(const Log& log, const Message& message) {
    if (!log.debugs()) return;
    LogFields fields = envelope_fields(message, first_recipients(message.recipients.size()));
    fields += {{"size", message.size > 0 ? std::to_string(message.size) : ""},
               {"client", message.client},
               {"user", message.user},
               {"local", message.local ? "true" : ""}};
    log.debug("accept", fields);
}

}  // namespace mailweir

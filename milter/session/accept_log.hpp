// This writes the milter's debug log of accepted mail.
#pragma once

#include "spool/envelope.hpp"

namespace mailweir {

// Logs the envelope, size, client and login of a message that the rules have let pass.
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

// A ReplyTable tells what it means that a receiver has not taken mail: that it throttles, that it blocks this server,
// or only that this recipient cannot have the message.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "maillog/delivery_attempt.hpp"

namespace mailweir::maillog {

struct ReplyMeaning {
    bool is_throttling = false;
    bool names_blocklist = false;
    bool is_failure = false;  // it has bounced, for a cause that lies with the recipient or the message
};

struct ReplyTable {
    enum class Kind : std::uint8_t { ordinary, blocklist, throttling, block };

    [[nodiscard]] ReplyMeaning meaning_of(const DeliveryAttempt& attempt) const;

    bool operator==(const ReplyTable&) const = default;

    // Globs in lower case for the whole reply. The first that matches wins, and wins over the built-in ones.
    std::vector<std::pair<std::string, Kind>> own;
};

}  // namespace mailweir::maillog

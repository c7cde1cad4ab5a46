// Something that a person should hear of.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include <boost/describe/enum_to_string.hpp>

#include "limiter/decision/usage.hpp"

namespace mailweir {

enum class Event : std::uint8_t { warning, limit, freeze, failed, queue_full };
BOOST_DESCRIBE_ENUM(Event, warning, limit, freeze, failed, queue_full)

// What does not bear on the event is empty.
struct Notice {
    Event event = Event::failed;
    CounterId counter;
    TimePoint time;
    std::string action;  // "refused" or "delayed"
    std::string user;
    std::string sender;
    std::string id;
    std::string reason;
    std::vector<Usage> usage;
    std::vector<std::string> clients;
    std::vector<std::string> subjects;
};
BOOST_DESCRIBE_STRUCT(Notice, (), (event, counter, time, action, user, sender, id, reason, usage, clients, subjects))

// From the sidecar to the milter, which alone writes the spool.
struct GiveNotice {
    static constexpr std::string_view name = "notice";
    using Reply = bool;
    Notice notice;
};
BOOST_DESCRIBE_STRUCT(GiveNotice, (), (notice))

// What a template may name. All that a sender wrote is made printable.
using Fields = std::map<std::string, std::string, std::less<>>;
Fields fields_of(const Notice& notice);

// For the webhook, with the text of the postmaster's mail.
std::string json_of(const Notice& notice, std::string_view text);

}  // namespace mailweir

// A Notice is an event that the postmaster or a user should hear of, such as a limit that was reached. This header also
// turns one into the fields of a template and into the webhook's JSON.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include <boost/describe/enum_to_string.hpp>

#include "common/base/json.hpp"
#include "limiter/controls/freeze_evidence.hpp"
#include "limiter/decision/usage.hpp"

namespace mailweir {

enum class Event : std::uint8_t {
    warning,
    limit,
    freeze,
    failed,
    queue_full,
    source_failed,
    blocklisted,
    stranded,
    expiring,
    report
};
BOOST_DESCRIBE_ENUM(Event, warning, limit, freeze, failed, queue_full, source_failed, blocklisted, stranded, expiring,
                    report)

// Members that do not apply to the event are empty.
struct Notice {
    Event event = Event::failed;
    CounterId counter;
    TimePoint time;
    std::string action;  // "refused", "delayed" or "discarded"
    std::string user;
    std::string sender;
    std::string id;
    std::string reason;
    std::vector<Usage> usage;
    std::vector<std::string> clients;
    std::vector<std::string> networks;
    std::vector<std::string> countries;
    std::vector<std::string> subjects;
    std::optional<StrangerCounts> strangers;
    std::string source;
    std::string host;
    std::vector<std::string> recipients;  // of the message that caused it
    std::optional<TimePoint> expected;    // the earliest that it can leave
    std::string contact;                  // whom its login can ask
    std::vector<std::string> report;      // lines
    std::string main_client;              // of a frozen key's mail
    std::string mta_queue;                // what a freeze does to the mail there
};
BOOST_DESCRIBE_STRUCT(Notice, (),
                      (event, counter, time, action, user, sender, id, reason, usage, clients, networks, countries,
                       subjects, strangers, source, host, recipients, expected, contact, report, main_client,
                       mta_queue))

// The sidecar sends its notices to the milter with this request, because only the milter writes the spool.
struct GiveNotice {
    static constexpr std::string_view name = "notice";
    using Reply = bool;
    Notice notice;
};
BOOST_DESCRIBE_STRUCT(GiveNotice, (), (notice))

// The values that a template may name, by field. Text that came from a sender is made printable.
using Fields = std::map<std::string, std::string, std::less<>>;
Fields fields_of(const Notice& notice);

// What the webhook and an on_freeze program are given.
struct NoticeBody {
    Notice notice;
    std::string text;  // of the postmaster's mail
};
void describe(const NoticeBody& body, JsonFields& fields);

}  // namespace mailweir

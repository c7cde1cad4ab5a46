// The command that tells what has become of mail, for each recipient by itself. It puts together the history of all
// nodes and what the queues hold now, and says what it cannot know.
#pragma once

#include "admin/records/record_admin.hpp"

namespace mailweir {

struct TraceRequest {
    static constexpr std::size_t most_in_export = 100'000;

    std::string who;  // as for RecordQuery
    std::optional<TimePoint> since;
    bool only_sent = false;  // Only the recipients for whom the mail has left, and is not known to have bounced.
    std::size_t most = 100;
    Duration time = std::chrono::minutes(1);  // for which it goes on searching
};

struct RecipientFate {
    // `sent`: the MTA or a relay has taken it. `unknown`: the history has no end, and no queue that has answered has
    // it.
    enum class Kind : std::uint8_t { held, sent, delivered, bounced, returned, refused, discarded, deleted, unknown };
    BOOST_DESCRIBE_NESTED_ENUM(Kind, held, sent, delivered, bounced, returned, refused, discarded, deleted, unknown)

    Kind kind = Kind::unknown;
    HistoryEvent event;  // the one that decides, with only this recipient; it has none if the sender was refused
    std::string text;
};

struct Trace {
    std::vector<RecipientFate> fates;  // The latest comes first.
    std::uint64_t recipients = 0;      // that were found, which may be more
    bool has_more = false;
    std::vector<std::string> unknowns;  // why some may be missing
    std::vector<std::string> caveats;   // what the history never has, for a reader who misses a message
};

class TraceAdmin : Admin {
public:
    explicit TraceAdmin(Admin admin) : Admin(std::move(admin)) {}

    [[nodiscard]] Trace trace(const TraceRequest& request) const;
    // Returns mailweir's ID of the message that the text is any ID of, or if it was never held its queue ID; or "".
    [[nodiscard]] std::string message_named(std::string_view text) const;

private:
    // If the text is an ID, it adds the message's other IDs to the query, and returns the events that have told them.
    std::vector<HistoryEvent> widen_to_message(const std::string& who, RecordQuery& query) const;
    void add_held_mail(const std::string& id, std::vector<HistoryEvent>& events) const;
    void settle_held(Trace& trace) const;
};

Parameters<TraceRequest> trace_parameters(std::uint64_t most);

std::string trace_as_csv(const Trace& trace);
void describe(const RecipientFate& fate, JsonFields& fields);
void describe(const Trace& trace, JsonFields& fields);

}  // namespace mailweir

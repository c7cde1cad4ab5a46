// A RecordQuery says which events of the history or entries of the audit an operator wants, and a HistoryFilter applies
// it to events.
#pragma once

#include "history/event_file.hpp"
#include "history/history_event.hpp"

namespace mailweir {

// Wants the records that match every member that is set.
struct RecordQuery {
    Scope scope;
    std::optional<TimePoint> since;
    std::optional<TimePoint> until;
    std::string audit_id;
    // These are for the history. Each `who` is an ID of mailweir's or the MTA's, a key, or a pattern for a login, a
    // sender, a recipient or a client. An event must have any of them.
    std::vector<std::string> who;
    std::set<HistoryEvent::Kind> events;
    std::string subject;  // a glob for any part of it
    std::string words;    // text in the subject, as it stands
    // These are for the audit.
    std::string actor;
    std::string action;  // whole words of it, such as "delete" or "queue delete"
};
BOOST_DESCRIBE_STRUCT(RecordQuery, (), (scope, since, until, audit_id, who, events, subject, words, actor, action))

class HistoryFilter {
public:
    // The query must outlive it. Throws BadValue.
    explicit HistoryFilter(const RecordQuery& query);

    [[nodiscard]] bool wants(const EventFile::Row& row) const;
    // If the event is wanted only for some of its recipients, this leaves just those.
    void narrow(HistoryEvent& event) const;
    // Whether an event has all that is needed to tell if its mail was under this key. It has no country, for example.
    static bool can_find(const std::string& key);

private:
    using Reading = std::vector<Pattern>;  // all of which must match

    void add_readings(const std::string& who);
    [[nodiscard]] bool wants_who(std::string_view terms) const;
    [[nodiscard]] bool wants_record(std::string_view record) const;

    const RecordQuery& query_;
    std::vector<std::string> owners_;  // this and the next two are terms, with both their line feeds
    std::vector<std::string> whole_terms_;
    std::string audit_term_;
    std::vector<Reading> readings_;
    std::optional<Pattern> subject_;
    std::string words_;
};

}  // namespace mailweir

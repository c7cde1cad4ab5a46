// The answers behind the console's search and its incident page. They put `why`, the usage and the trace together, so
// that the page has nothing to work out: which key an address is under, what holds its mail, and what may be done about
// it.
#pragma once

#include "admin/keys/directive_admin.hpp"
#include "admin/queue/why_admin.hpp"
#include "admin/records/trace_admin.hpp"

namespace mailweir {

// The held mail that one reading of the text finds.
struct HeldList {
    std::string selector;  // such as "user"
    std::string value;
    DelayReports delays;
};

// A key that mail is really under.
struct KeyInUse {
    std::string key;
    std::vector<Usage> usage;
    std::vector<Raise> raises;
    std::optional<std::string> frozen_by;  // the key of a freeze that holds it, or "" if that is outside the scope
    bool may_be_frozen = false;
};

// The latest mail that was refused or dropped.
struct RefusalReport {
    HistoryEvent event;
    std::vector<std::string> sentences;
    std::vector<Raise> raises;  // if its rule is still full
};

struct SearchResult {
    enum class Outcome : std::uint8_t { message, held, none_held, unknown, incomplete };
    BOOST_DESCRIBE_NESTED_ENUM(Outcome, message, held, none_held, unknown, incomplete)

    Outcome outcome = Outcome::unknown;
    std::string message_id;
    std::vector<HeldList> lists;
    std::optional<RefusalReport> refusal;
    std::vector<KeyInUse> keys;
    Trace trace;
    std::set<std::string> warnings;
};

struct Incident {
    std::optional<Directive> freeze;       // the key's own
    std::optional<std::string> frozen_by;  // as for KeyInUse, if it has none
    DelayReports other_mail;               // of the key that is held, but not as frozen; a thaw does not let it go
};

class SearchAdmin : Admin {
public:
    explicit SearchAdmin(Admin admin) : Admin(std::move(admin)) {}

    // A process that is down leaves a warning, and what the others know.
    [[nodiscard]] SearchResult search(const std::string& text) const;
    [[nodiscard]] Incident incident(const std::string& key) const;

private:
    // Returns whether all held mail has been searched.
    bool find_held_mail(const std::string& who, SearchResult& result) const;
    void find_keys(const std::string& who, SearchResult& result) const;
    void add_key(const std::string& typed, bool has_mail, SearchResult& result) const;
    void explain_refusal(RefusalReport& refusal) const;
    [[nodiscard]] std::vector<Usage> usage_if_any(const std::string& key, std::set<std::string>& warnings) const;
};

void describe(const SearchResult& result, JsonFields& fields);
void describe(const Incident& incident, JsonFields& fields);

}  // namespace mailweir

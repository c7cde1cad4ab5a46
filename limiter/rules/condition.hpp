// A Condition is a rule's `when` or `exempt`: `when` needs all its fields to match, and `exempt` any one. A field that
// is not set is ignored, and an empty list matches nothing.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/base/calendar.hpp"
#include "limiter/model/key.hpp"
#include "limiter/model/pattern_list.hpp"

namespace mailweir {

struct Condition {
    std::optional<bool> authenticated;
    std::optional<bool> bounce;
    std::optional<bool> local;
    std::optional<bool> known;     // judged for each recipient, and by the counter store
    std::optional<bool> internal;  // judged for each recipient
    std::optional<bool> bounced;   // likewise, by Message::bounced
    std::optional<PatternList> user;
    std::optional<PatternList> sender;
    std::optional<PatternList> recipient;  // judged for each recipient, so not by tally()
    std::optional<PatternList> provider;   // likewise
    std::optional<PatternList> client;
    std::optional<PatternList> country;
    std::optional<PatternList> asn;
    std::optional<std::set<std::string>> listener;  // ports and lower-case names
    std::optional<std::vector<KeyField>> missing;
    std::map<std::string, PatternList> headers;  // by lower-case name; each counts as a field
    std::optional<Hours> hours;                  // judged by Rule::applies_at()
    std::vector<std::string> phrases;            // each field in plain words, to show to an operator

    struct Tally {
        bool any = false;
        bool all = true;

        void note(bool matches) {
            any = any || matches;
            all = all && matches;
        }
    };
    // Tells whether any and whether all of the fields match. Until the headers are known, a field that depends on them
    // is left out.
    [[nodiscard]] Tally tally(const Origin& origin, bool headers_known) const;
    // The same for all mail of a key: a field that its values do not settle is left out.
    [[nodiscard]] Tally tally(const ValueOfField& value_of) const;
    // The same for the fields that are judged for each recipient, which must be normalised.
    [[nodiscard]] Tally tally_for(const Origin& origin, const std::string& to) const;
    [[nodiscard]] bool depends_on_recipient() const { return recipient || provider || internal || bounced; }
    [[nodiscard]] bool depends_on_headers() const;
    // Returns each field that it reads for headers, missing values and locations.
    [[nodiscard]] Per fields() const;
    // Returns the lists that may include sources, each with its field.
    std::vector<std::pair<KeyField, std::optional<PatternList>*>> lists();
    // Returns the list of each source that they include, which is null if the source has never been read.
    [[nodiscard]] std::vector<const PatternList*> sources() const;
    // Returns a condition of those lists alone.
    [[nodiscard]] Condition of_sources() const;
    bool operator==(const Condition&) const = default;
};

}  // namespace mailweir

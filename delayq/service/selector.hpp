// A Selector finds the recipients of an entry that an operator's Selection means, such as `--key` or `--sender`.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "delayq/model/signature.hpp"
#include "delayq/protocol/groups.hpp"
#include "delayq/protocol/requests.hpp"
#include "limiter/model/key_pattern.hpp"

namespace mailweir {

class Selector {
public:
    // Returns the decoded value of a message's header, or "".
    using HeaderReader = std::function<std::string(const Entry&, const std::string& name)>;

    // Without a reader, no message has any header. Throws BadValue.
    Selector(const Selection& selection, const AddressOptions& options, TimePoint now, HeaderReader read_header = {});

    // All entries that it can select have one of these. With none, any entry may be selected.
    [[nodiscard]] const std::vector<Tag>& tags() const { return tags_; }

    RecipientSet select(const Entry& entry);

    // The readings of `--key` that have matched so far. More than one means that a bare value is ambiguous.
    [[nodiscard]] const std::set<std::string>& keys() const { return keys_; }
    // If there is one, it finds the mail sooner than the tags.
    [[nodiscard]] const std::optional<Probe>& probe() const { return probe_; }

private:
    void choose_tags();
    [[nodiscard]] bool matches_envelope(const Envelope& envelope) const;
    void keep_groups(const Entry& entry, RecipientSet& selected) const;
    bool matches(const Hold& hold, const Message& message);
    const std::vector<KeyPattern>& readings_for(const Per& per);
    [[nodiscard]] bool matches(const Pattern& pattern, const std::string& mailbox) const;

    const Selection& selection_;
    const AddressOptions& options_;
    TimePoint now_;
    HeaderReader read_header_;
    std::optional<Pattern> sender_;
    std::optional<Pattern> recipient_;
    std::optional<Pattern> user_;
    std::optional<Pattern> client_;
    std::optional<Pattern> subject_;
    std::optional<std::string> words_;
    std::set<GroupBy> group_kinds_;
    std::vector<Tag> tags_;
    std::optional<Probe> probe_;
    std::vector<std::pair<Per, std::vector<KeyPattern>>> readings_;  // of `--key`, for each kind of key met so far
    std::set<std::string> keys_;
};

// The same as the constructor, but an operator's mistake is thrown as Failure.
Selector selector_for(const Selection& selection, const AddressOptions& options, TimePoint now,
                      Selector::HeaderReader read_header);

}  // namespace mailweir

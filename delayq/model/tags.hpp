// The schedule indexes entries by tags, so that a command or a change of rules reads only the mail that it may affect.
// An entry has a tag for each value of its sending side (login, sender, their domains, client, its country and AS, and
// headers), and tags for the rule and the key of each of its holds. A look-up by tag may find too much but never too
// little, so its user must still check each entry.
#pragma once

#include "delayq/model/entry.hpp"
#include "limiter/model/key_pattern.hpp"

namespace mailweir {

// Returns the tags that the entry should have, sorted.
std::vector<Tag> tags_of(const Entry& entry, const AddressOptions& options);
// Tags depend on how keys are spelled, so they can be trusted only if they were made under the same edition.
std::string edition_of_tags(const AddressOptions& options);

// Finds the mail that a rule holds.
Tag tag_of_rule(std::string_view rule);
// Finds the mail that is held for a key. If the key is one value of the sending side, it finds all mail with that
// value.
Tag tag_of_key(std::string_view key);
// Finds the mail that has lost its rule, its limit or its relay.
Tag tag_of_stranded_mail();
// Finds the mail that a counter paces, and that has left its lane until its release_hours begin.
Tag tag_of_backlog_outside_hours(const CounterId& counter);
// Finds the mail that waits in a counter's backlog, if that is stalled: see limiter/decision/freeze.hpp.
Tag tag_of_stalled_backlog(const CounterId& counter);

// These find the mail that is held for the keys of a pattern, and if those are of the sending side, all mail that has
// them. A glob or a network has no tag.
std::optional<Tag> tag_of(const Pattern& pattern);
std::optional<Tag> tag_of(const KeyPattern& pattern);

// Together these find the mail that is held for any key that an operator's text could mean. There are none if
// any mail may be. Throws BadValue if the text can mean no key.
std::vector<Tag> tags_of_typed_key(std::string_view typed, const AddressOptions& options);

}  // namespace mailweir

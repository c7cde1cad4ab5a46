#include "delayq/service/selector.hpp"

#include <algorithm>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "delayq/model/tags.hpp"
#include "limiter/decision/freeze.hpp"

namespace mailweir {

Selector::Selector(const Selection& selection, const AddressOptions& options, TimePoint now, HeaderReader read_header)
    : selection_(selection),
      options_(options),
      now_(selection.as_of.value_or(now)),
      read_header_(std::move(read_header)) {
    if (selection.known) throw BadValue("the sidecar cannot tell who is known");
    if (selection.node || selection.deleted || selection.audit_id)
        throw BadValue("this queue cannot select by a node, or deleted mail");
    if (selection.words) words_ = fold_case(*selection.words);
    if (selection.user) user_ = parse_item(*selection.user, {KeyField::Kind::user}, options);
    if (selection.client) client_ = parse_item(*selection.client, {KeyField::Kind::client}, options);
    if (selection.subject) subject_ = Pattern::parse(*selection.subject, {KeyField::Kind::header, "subject"}, options);
    for (const std::string& group : selection.groups) group_kinds_.insert(kind_of_group(group));
    if (selection.sender && selection.sender != "<>")
        sender_ = parse_item(*selection.sender, {KeyField::Kind::sender}, options);
    if (selection.recipient) recipient_ = parse_item(*selection.recipient, {KeyField::Kind::recipient}, options);
    if (selection.key) {
        if (const Per per = per_of(*selection.key); per.size() > 1) readings_of(*selection.key, {per}, options);
        if (selection.scope.has_typed(*selection.key)) tags_ = tags_of_typed_key(*selection.key, options);
    }
    if (tags_.empty()) choose_tags();
    // A probe finds the mail of all domains. A domain may have most of the mail, so a tag is the better choice then.
    if (!selection.scope.is_whole_site()) return;
    if (recipient_ && (tags_.empty() || recipient_->form == Pattern::Form::value))
        probe_ = probe_for_recipient(*recipient_);
    if (selection.queue_id) probe_ = probe_for_queue_id(*selection.queue_id);
}

Selector selector_for(const Selection& selection, const AddressOptions& options, TimePoint now,
                      Selector::HeaderReader read_header) {
    try {
        return {selection, options, now, std::move(read_header)};
    } catch (const BadValue& error) {
        throw Failure(EX_USAGE, error.what());
    }
}

void Selector::choose_tags() {
    const KeyField client{KeyField::Kind::client};
    // A scope must not walk another domain's index: the cursor and the time taken would tell what is in it.
    const auto may_walk = [&](const std::optional<Pattern>& one) { return one && selection_.scope.has({{*one}}); };
    std::optional<Tag> tag = may_walk(user_) ? tag_of(*user_) : std::nullopt;
    if (!tag && may_walk(sender_)) tag = tag_of(*sender_);
    if (!tag && may_walk(client_) && client_->network &&
        client_->network->bits() >= bits_in_key(client, *client_->network, options_))
        tag = tag_of_key(key_part(client, normal_value(client, client_->value, options_)));
    // A freeze takes effect at once, but the entries get its tag only by and by.
    if (!tag && selection_.rule && selection_.rule != freeze_rule && selection_.scope.is_whole_site())
        tag = tag_of_rule(*selection_.rule);
    if (tag) return tags_.push_back(*tag);
    for (const std::string& domain : selection_.scope.domains)
        for (const KeyField::Kind kind : {KeyField::Kind::user_domain, KeyField::Kind::sender_domain})
            tags_.push_back(tag_of_key(key_part({kind}, domain)));
}

bool Selector::matches_envelope(const Envelope& envelope) const {
    const Message& message = envelope.message;
    const Scope& scope = selection_.scope;
    if (!scope.is_whole_site() && !scope.has_domain(domain_of_owner(message, options_))) return false;
    if (selection_.older_than && envelope.arrived + *selection_.older_than > now_) return false;
    if (selection_.newer_than && envelope.arrived + *selection_.newer_than < now_) return false;
    if (selection_.queue_id && !equal_ignoring_case(envelope.queue_id, *selection_.queue_id)) return false;
    if (user_ && !user_->matches(normal_login(message.user, options_))) return false;
    if (client_ && !client_->matches(message.client)) return false;
    if (words_ && fold_case(envelope.subject.value_or("")).find(*words_) == std::string::npos) return false;
    return !selection_.sender || (sender_ ? matches(*sender_, message.sender) : message.sender.empty());
}

void Selector::keep_groups(const Entry& entry, RecipientSet& selected) const {
    const Message& message = entry.envelope.message;
    Listing mail{.sender = message.sender,
                 .arrived = entry.envelope.arrived,
                 .subject = entry.envelope.subject.value_or(""),
                 .user = message.user,
                 .client = message.client};
    RecipientSet in_groups;
    for (const GroupBy& by : group_kinds_) {
        if (!by.header.empty() && read_header_) mail.header = read_header_(entry, by.header);
        RecipientSet in_group = selected;
        std::erase_if(in_group, [&](std::uint32_t at) {
            return std::ranges::count(selection_.groups,
                                      group_name(by, group_value(by, mail, message.recipients.at(at)))) == 0;
        });
        in_groups = joined(in_groups, in_group);
    }
    selected = std::move(in_groups);
}

static_assert(boost::pfr::tuple_size_v<Selection> == 22,
              "select() must apply the new member of Selection, or a selector would match all mail");

RecipientSet Selector::select(const Entry& entry) {
    const Message& message = entry.envelope.message;
    if (!matches_envelope(entry.envelope)) return {};
    RecipientSet selected = entry.recipients([&](const Standing& standing) {
        if (selection_.stranded && !standing.stranded) return false;
        if (selection_.state && counted_state(standing) != selection_.state) return false;
        return (!selection_.key && !selection_.rule) ||
               std::ranges::count_if(standing.holds, [&](const Hold& hold) { return matches(hold, message); }) > 0;
    });
    if (recipient_)
        std::erase_if(selected, [&](std::uint32_t at) { return !matches(*recipient_, message.recipients.at(at)); });
    if (subject_ && !selected.empty() &&
        !subject_->matches(normal_value(subject_->field, entry.envelope.subject.value_or(""), options_)))
        return {};
    if (!group_kinds_.empty() && !selected.empty()) keep_groups(entry, selected);
    return selected;
}

bool Selector::matches(const Hold& hold, const Message& message) {
    if (selection_.rule && selection_.rule != hold.rule) return false;
    if (!selection_.key) return true;
    if (hold.key.empty()) return false;
    const Per per = per_of(hold.key);
    const std::vector<KeyPattern>& readings = readings_for(per);
    const ValueOfField in_key = values_in(hold.key);
    // A key has only the start of a very long value, without its domain.
    const auto whole_value = [&](const KeyField& field) {
        const std::string value = in_key(field);
        const bool is_cut = value.size() == max_key_value && !field.is_of_recipient();
        return is_cut ? Origin(message, options_).value_of(field, "") : value;
    };
    const auto reading =
        std::ranges::find_if(readings, [&](const KeyPattern& one) { return one.matches(per, whole_value); });
    if (reading != readings.end()) keys_.insert(reading->text());
    return reading != readings.end();
}

const std::vector<KeyPattern>& Selector::readings_for(const Per& per) {
    for (const auto& [kind, readings] : readings_)
        if (kind == per) return readings;
    std::vector<KeyPattern> readings;
    // Only a value with its kind stands for one part of a longer key, or most bare values would be ambiguous.
    const std::vector<TypedKeyPart> typed = split_typed_key(*selection_.key);
    try {
        if (typed.size() == per.size() || typed.front().field) readings = readings_of(*selection_.key, {per}, options_);
    } catch (const BadValue&) {  // NOLINT(bugprone-empty-catch): it is a value of another kind of key
    }
    return readings_.emplace_back(per, std::move(readings)).second;
}

bool Selector::matches(const Pattern& pattern, const std::string& mailbox) const {
    return pattern.matches(normal_address(mailbox, options_.tag_separators));
}

}  // namespace mailweir

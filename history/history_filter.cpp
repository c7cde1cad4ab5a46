#include "history/history_filter.hpp"

#include <cstring>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/storage/record.hpp"

namespace mailweir {
namespace {

using FieldKind = KeyField::Kind;

// The members of a stored HistoryEvent that no term has. The others are skipped, which is quicker than reading them.
struct EventHead {
    HistoryEvent::Kind kind = HistoryEvent::Kind::held;
    std::string subject;
};
BOOST_DESCRIBE_STRUCT(EventHead, (), (kind, subject))

KeyField subject_field() {
    return {FieldKind::header, "subject"};
}

bool has_text(std::string_view text, std::string_view part) {
    return ::memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

// Returns the field of the terms that a pattern for this one is tried on.
std::optional<KeyField> term_field_of(const KeyField& field) {
    if (field.is_network()) return KeyField{FieldKind::client};
    return field.address_field().is_address() ? std::optional(field.address_field()) : std::nullopt;
}

bool matches_term(const Pattern& pattern, std::string_view value) {
    return pattern.matches(pattern.field.is_domain() ? domain_of(value) : value);
}

bool matches_any_term(const Pattern& pattern, std::string_view terms) {
    const bool is_literal = pattern.form != Pattern::Form::glob && !pattern.network;
    if (is_literal && !has_text(terms, pattern.value)) return false;
    const std::string lead = '\n' + term_field_of(pattern.field).value_or(KeyField()).name() + ':';
    for (auto at = terms.find(lead); at != std::string_view::npos; at = terms.find(lead, at + 1)) {
        const std::string_view rest = terms.substr(at + lead.size());
        if (matches_term(pattern, rest.substr(0, rest.find('\n')))) return true;
    }
    return false;
}

}  // namespace

HistoryFilter::HistoryFilter(const RecordQuery& query) : query_(query), words_(fold_case(query.words)) {
    for (const std::string& domain : query.scope.domains) owners_.push_back('\n' + history_term("owner", domain));
    for (const std::string& who : query.who) add_readings(who);
    if (!query.audit_id.empty()) audit_term_ = '\n' + history_term("audit", query.audit_id);
    if (!query.subject.empty())
        subject_ = Pattern::parse('*' + query.subject + '*', subject_field(), neutral_options());
}

bool HistoryFilter::can_find(const std::string& key) {
    return std::ranges::all_of(per_of(key), [](const KeyField& field) { return term_field_of(field).has_value(); });
}

void HistoryFilter::add_readings(const std::string& who) {
    const Per per = per_of(who);
    whole_terms_.push_back('\n' +
                           (per.empty() ? history_term("id", lower_case(trim(who))) : history_term("key", trim(who))));
    if (!can_find(who)) return;
    std::vector<Per> kinds{{{FieldKind::user}}, {{FieldKind::sender}}, {{FieldKind::recipient}}, {{FieldKind::client}}};
    if (!per.empty()) kinds = {per};
    // A bare domain stands for its addresses.
    const bool is_domain =
        is_word(who, ".-_") && who.find('.') != std::string::npos && !who.starts_with('.') && !Network::parse(who);
    for (const std::string& text : is_domain ? std::vector{who, '@' + who} : std::vector{who})
        for (KeyPattern& reading : readings_of(text, kinds, neutral_options()))
            readings_.push_back(std::move(reading.parts));
}

bool HistoryFilter::wants(const EventFile::Row& row) const {
    const auto is_owner = [&](const std::string& owner) { return row.terms.starts_with(owner); };
    return (owners_.empty() || std::ranges::any_of(owners_, is_owner)) && has_text(row.terms, audit_term_) &&
           wants_who(row.terms) && wants_record(row.record);
}

bool HistoryFilter::wants_who(std::string_view terms) const {
    const auto has_all = [&](const Reading& reading) {
        return std::ranges::all_of(reading, [&](const Pattern& part) { return matches_any_term(part, terms); });
    };
    return query_.who.empty() ||
           std::ranges::any_of(whole_terms_, [&](const std::string& whole) { return has_text(terms, whole); }) ||
           std::ranges::any_of(readings_, has_all);
}

bool HistoryFilter::wants_record(std::string_view record) const {
    if (query_.events.empty() && !subject_ && words_.empty()) return true;
    const auto may_be = [&](HistoryEvent::Kind kind) {
        return has_text(record, boost::describe::enum_to_string(kind, ""));
    };
    if (!query_.events.empty() && std::ranges::none_of(query_.events, may_be)) return false;
    const auto [kind, subject] = unpack<EventHead>(record);
    return (query_.events.empty() || query_.events.contains(kind)) &&
           (words_.empty() || has_text(fold_case(subject), words_)) &&
           (!subject_ || subject_->matches(normal_value(subject_field(), subject, neutral_options())));
}

void HistoryFilter::narrow(HistoryEvent& event) const {
    if (query_.who.empty() || event.recipients.size() < 2) return;
    std::vector<std::string> all = std::exchange(event.recipients, {});
    if (!wants_who(event.terms({})))
        for (const std::string& recipient : all)
            if (wants_who(
                    HistoryEvent{.user = event.user, .sender = event.sender, .recipients = {recipient}}.terms({})))
                event.recipients.push_back(recipient);
    if (event.recipients.empty()) event.recipients = std::move(all);
}

}  // namespace mailweir

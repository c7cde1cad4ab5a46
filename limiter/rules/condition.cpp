#include "limiter/rules/condition.hpp"

#include <algorithm>
#include <array>

#include "common/base/text.hpp"
#include "common/mail/mime.hpp"

namespace mailweir {
namespace {

constexpr std::array list_fields{
    std::pair{KeyField::Kind::user, &Condition::user},           std::pair{KeyField::Kind::sender, &Condition::sender},
    std::pair{KeyField::Kind::recipient, &Condition::recipient}, std::pair{KeyField::Kind::client, &Condition::client},
    std::pair{KeyField::Kind::country, &Condition::country},     std::pair{KeyField::Kind::asn, &Condition::asn},
    std::pair{KeyField::Kind::provider, &Condition::provider},
};

std::string decoded_value(const Message& message, const std::string& header) {
    const auto found = message.headers.find(header);
    return found == message.headers.end() ? ""
                                          : normal_value({KeyField::Kind::header}, decoded_header(found->second), {});
}

}  // namespace

Condition::Tally Condition::tally(const Origin& origin, bool headers_known) const {
    Tally tally;
    const Message& message = *origin.message;
    if (authenticated) tally.note(*authenticated != message.user.empty());
    if (bounce) tally.note(*bounce == message.sender.empty());
    if (local) tally.note(*local == message.local);
    if (user) tally.note(user->contains(origin.user));
    if (sender) tally.note(sender->contains(origin.sender));
    if (client) tally.note(origin.client && client->contains(*origin.client));
    if (country) tally.note(country->contains(message.country));
    if (asn) tally.note(asn->contains(message.asn));
    if (listener)
        tally.note(listener->contains(message.listener_port) || listener->contains(lower_case(message.listener_name)));
    if (missing && (headers_known || !depends_on_headers()))
        tally.note(
            std::ranges::any_of(*missing, [&](const KeyField& field) { return origin.value_of(field, "").empty(); }));
    for (const auto& [name, patterns] : headers)
        if (headers_known) tally.note(patterns.contains(decoded_value(message, name)));
    return tally;
}

Condition::Tally Condition::tally(const ValueOfField& value_of) const {
    const auto is_known = [&](const KeyField& field) { return !value_of(field).empty(); };
    Tally tally;
    if (authenticated && (is_known({KeyField::Kind::user}) || is_known({KeyField::Kind::user_domain})))
        tally.note(*authenticated);
    if (bounce && (is_known({KeyField::Kind::sender}) || is_known({KeyField::Kind::sender_domain})))
        tally.note(!*bounce);
    for (const auto& [kind, list] : {std::pair{KeyField::Kind::user, &user},
                                     {KeyField::Kind::sender, &sender},
                                     {KeyField::Kind::recipient, &recipient},
                                     {KeyField::Kind::provider, &provider},
                                     {KeyField::Kind::client, &client},
                                     {KeyField::Kind::country, &country},
                                     {KeyField::Kind::asn, &asn}}) {
        const std::string value = *list ? value_of({kind}) : "";
        // A list may have only some of the clients that share an IPv6 key.
        const bool is_network = kind == KeyField::Kind::client && value.find('/') != std::string::npos;
        if (!value.empty() && (!is_network || (*list)->contains(value))) tally.note((*list)->contains(value));
    }
    if (missing && std::ranges::all_of(*missing, is_known)) tally.note(false);
    return tally;
}

Condition::Tally Condition::tally_for(const Origin& origin, const std::string& to) const {
    Tally tally;
    if (internal) tally.note(*internal == origin.is_internal(to));
    if (const auto& marked = origin.message->bounced; bounced) tally.note(*bounced == (marked && marked->contains(to)));
    if (recipient) tally.note(recipient->contains(to));
    if (provider) tally.note(provider->contains(origin.value_of({KeyField::Kind::provider}, to)));
    return tally;
}

bool Condition::depends_on_headers() const {
    return !headers.empty() || (missing && std::ranges::any_of(*missing, &KeyField::is_from_header));
}

Per Condition::fields() const {
    Per all = missing.value_or(Per());
    for (const auto& [header, globs] : headers) all.push_back({KeyField::Kind::header, header});
    if (country) all.push_back({KeyField::Kind::country});
    if (asn) all.push_back({KeyField::Kind::asn});
    return all;
}

std::vector<const PatternList*> Condition::sources() const {
    std::vector<const PatternList*> all;
    for (const auto& [kind, field] : list_fields)
        if (const std::optional<PatternList>& list = this->*field)
            for (const auto& [name, included] : list->included) all.push_back(included.get());
    return all;
}

Condition Condition::of_sources() const {
    Condition narrow;
    for (const auto& [kind, field] : list_fields)
        if (const std::optional<PatternList>& list = this->*field) (narrow.*field).emplace().included = list->included;
    return narrow;
}

std::vector<std::pair<KeyField, std::optional<PatternList>*>> Condition::lists() {
    std::vector<std::pair<KeyField, std::optional<PatternList>*>> all;
    all.reserve(list_fields.size());
    for (const auto& [kind, field] : list_fields) all.emplace_back(KeyField{kind}, &(this->*field));
    return all;
}

}  // namespace mailweir

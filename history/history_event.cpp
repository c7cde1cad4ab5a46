#include "history/history_event.hpp"

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "maillog/log_text.hpp"

namespace mailweir {
namespace {

// Terms are "KIND:VALUE", each between line feeds. No value has one, so none can pass for another term.
std::string term(std::string_view kind, std::string_view value) {
    std::string text = std::string(kind) + ':' + std::string(value) + '\n';
    std::replace(text.begin(), text.end() - 1, '\n', ' ');
    return text;
}

bool has_term(std::string_view terms, const std::string& wanted) {
    return terms.find('\n' + wanted) != std::string_view::npos;
}

}  // namespace

HistoryEvent HistoryEvent::of(Kind kind, const Message& message, const RecipientSet& recipients,
                              const LogFields& fields) {
    const auto field = [&](std::string_view name) {
        const auto found =
            std::ranges::find_if(fields, [&](const LogField& one) { return one.name == name && !one.value.empty(); });
        return found == fields.end() ? "" : found->value;
    };
    HistoryEvent event{.kind = kind,
                       .time = system_now(),
                       .id = field("id"),
                       .user = message.user,
                       .sender = message.sender,
                       .client = message.client,
                       .rule = field("rule"),
                       .key = field("key"),
                       .reason = field("reason"),
                       .reply = field("reply"),
                       .by = field("operator"),
                       .would = field("would")};
    for (const std::uint32_t recipient : recipients) event.recipients.push_back(message.recipients.at(recipient));
    return event;
}

std::string HistoryEvent::terms(const AddressOptions& options) const {
    std::string text = '\n' + term("owner", domain_of_owner({.sender = sender, .user = user}, options));
    for (const std::string_view any_id :
         {std::string_view(id), std::string_view(queue_id), maillog::queue_id_in_reply(reply)})
        if (!any_id.empty()) text += term("id", lower_case(any_id));
    // Whoever searches does not know the site's options, so an address is there as it came and as it is counted.
    const auto add = [&](const KeyField& field, const std::string& value) {
        for (const std::string& normal :
             std::set{normal_value(field, value, neutral_options()), normal_value(field, value, options)})
            if (!normal.empty()) text += term(field.name(), normal);
    };
    add({KeyField::Kind::user}, user);
    add({KeyField::Kind::sender}, sender);
    for (const std::string& recipient : recipients) add({KeyField::Kind::recipient}, recipient);
    if (!client.empty()) text += term("client", client);
    return key.empty() ? text : text + term("key", key);
}

HistoryFilter::HistoryFilter(const std::string& who, Scope scope)
    : scope_(std::move(scope)),
      wants_all_(who.empty()),
      whole_terms_{term("id", lower_case(trim(who))), term("key", trim(who))} {
    using Kind = KeyField::Kind;
    if (wants_all_) return;
    const std::vector<Per> kinds{{{Kind::user}}, {{Kind::sender}}, {{Kind::recipient}}, {{Kind::client}}};
    // A bare domain stands for its addresses.
    const bool is_domain =
        is_word(who, ".-_") && who.find('.') != std::string::npos && !who.starts_with('.') && !Network::parse(who);
    if (per_of(who).size() > 1) return;
    for (const std::string& text : is_domain ? std::vector{who, '@' + who} : std::vector{who})
        for (const KeyPattern& reading : readings_of(text, kinds, neutral_options()))
            patterns_.push_back(reading.parts.front());
}

bool HistoryFilter::wants(std::string_view terms) const {
    const auto is_owner = [&](const std::string& domain) { return terms.substr(1).starts_with(term("owner", domain)); };
    if (!scope_.is_whole_site() && std::ranges::none_of(scope_.domains, is_owner)) return false;
    if (wants_all_ ||
        std::ranges::any_of(whole_terms_, [&](const std::string& whole) { return has_term(terms, whole); }))
        return true;
    return std::ranges::any_of(patterns_, [&](const Pattern& pattern) {
        const bool is_literal = pattern.form != Pattern::Form::glob && !pattern.network;
        if (is_literal && terms.find(pattern.value) == std::string_view::npos) return false;
        const std::string lead = pattern.field.name() + ':';
        return std::ranges::any_of(split(terms, '\n'), [&](std::string_view one) {
            return one.starts_with(lead) && pattern.matches(one.substr(lead.size()));
        });
    });
}

}  // namespace mailweir

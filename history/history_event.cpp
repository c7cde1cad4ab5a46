#include "history/history_event.hpp"

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "maillog/log_text.hpp"

namespace mailweir {
namespace {

void add_term(std::string& terms, std::string_view kind, std::string_view value) {
    terms.append(kind).append(1, ':').append(value);
    std::replace(terms.end() - std::ssize(value), terms.end(), '\n', ' ');
    terms += '\n';
}

}  // namespace

std::string history_term(std::string_view kind, std::string_view value) {
    std::string term;
    add_term(term, kind, value);
    return term;
}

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
                       .would = field("would"),
                       .audit_id = field("audit_id")};
    for (const std::uint32_t recipient : recipients) event.recipients.push_back(message.recipients.at(recipient));
    return event;
}

std::string HistoryEvent::terms(const AddressOptions& options) const {
    constexpr std::size_t usual_length = 256;
    std::string text = "\n";
    text.reserve(usual_length);
    add_term(text, "owner", domain_of_owner({.sender = sender, .user = user}, options));
    for (const std::string_view any_id :
         {std::string_view(id), std::string_view(queue_id), maillog::queue_id_in_reply(reply)})
        if (!any_id.empty()) add_term(text, "id", lower_case(any_id));
    // Whoever searches does not know the site's options, so an address is there as it came and as it is counted.
    const auto add = [&](const KeyField& field, const std::string& value) {
        const std::string as_it_came = normal_value(field, value, neutral_options());
        if (!as_it_came.empty()) add_term(text, field.descriptor().name, as_it_came);
        if (const std::string counted = normal_value(field, value, options); counted != as_it_came)
            add_term(text, field.descriptor().name, counted);
    };
    add({KeyField::Kind::user}, user);
    add({KeyField::Kind::sender}, sender);
    for (const std::string& recipient : recipients) add({KeyField::Kind::recipient}, recipient);
    for (const auto& [name, value] : {std::pair{"client", &client}, {"key", &key}, {"audit", &audit_id}})
        if (!value->empty()) add_term(text, name, *value);
    return text;
}

}  // namespace mailweir

#include "limiter/rules/identity.hpp"

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/mail/mime.hpp"

namespace mailweir {
namespace {

std::string header_of(const Message& message, const KeyField& field) {
    const auto found = message.headers.find(field.header);
    return found == message.headers.end() ? "" : decoded_header(found->second);
}

// A proxy in front of a webmail puts the address that it has seen last, after any that the browser has claimed.
std::string client_in(std::string_view header) {
    const std::string_view last = trim(header.substr(header.rfind(',') + 1));
    const auto address = last.find('/') == std::string_view::npos ? Network::parse(last) : std::nullopt;
    return address ? address->text() : "";
}

}  // namespace

Per Identity::fields() const {
    Per all{login_from};
    if (client_from) all.push_back(*client_from);
    for (const Condition* condition : {&when, &exempt}) std::ranges::move(condition->fields(), std::back_inserter(all));
    return all;
}

bool Identity::shows_in_logs() const {
    const auto is_logged = [](const Condition& condition) {
        return !condition.listener && !condition.depends_on_headers();
    };
    return !login_from.is_from_header() && is_logged(when) && is_logged(exempt);
}

bool may_trust(const std::vector<Identity>& identities, const Message& way_in) {
    const auto on_the_way_alone = [](const Condition& condition) {
        return Condition{.local = condition.local, .client = condition.client, .listener = condition.listener};
    };
    return std::ranges::any_of(identities, [&](const Identity& identity) {
        return Identity{on_the_way_alone(identity.when), on_the_way_alone(identity.exempt)}.trusts(
            Origin(way_in, neutral_options()), false);
    });
}

// The header of a sendmail command begins with "by" on Postfix, and with "(from" on Sendmail.
bool is_hop_header(std::string_view name, std::string_view value) {
    return equal_ignoring_case(name, "Received") && equal_ignoring_case(trim(value).substr(0, 4), "from");
}

void identify(const std::vector<Identity>& identities, Message& message, const AddressOptions& options,
              std::string_view redirected_by) {
    if (identities.empty() || !message.user.empty()) return;
    const Origin origin(message, options);
    const std::string mailbox = mailbox_of(decoded_header(redirected_by));
    for (const Identity& identity : identities) {
        if (!identity.trusts(origin, true)) continue;
        if (!mailbox.empty())
            message.user = mailbox;
        else if (identity.login_from.is_from_header())
            message.user = mailbox_of(header_of(message, identity.login_from));
        else
            message.user = message.sender;
        if (message.user.empty()) continue;

        message.is_identified = true;
        message.country.clear();
        message.asn.clear();
        if (!identity.client_from || !mailbox.empty()) return;
        if (std::string client = client_in(header_of(message, *identity.client_from)); !client.empty())
            message.trusted_client = std::exchange(message.client, std::move(client));
        return;
    }
}

}  // namespace mailweir

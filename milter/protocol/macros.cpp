#include "milter/protocol/macros.hpp"

#include <libmilter/mfapi.h>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/mail/postfix_version.hpp"
#include "common/net/network.hpp"
#include "milter/session/received.hpp"

namespace mailweir {
namespace {

// Returns one value from a macro of the form "name=value;name=value".
std::string_view field(std::string_view fields, std::string_view name) {
    for (const std::string_view one : split(fields, ';'))
        if (one.substr(0, one.find('=')) == name) return one.substr(one.find('=') + 1);
    return "";
}

}  // namespace

void Macros::request() const {
    const auto ask = [this](int stage, std::string names) { smfi_setsymlist(context_, stage, names.data()); };
    // The two with "mailweir" in their names are defined by what `mailweir setup` puts into the MTA's config. There are
    // no more because Sendmail has room for only a few dozen names.
    ask(SMFIM_ENVFROM,
        "i j v {auth_authen} {client_port} {client_ptr} {daemon_name} {daemon_port} {opMode} {tls_version} {cipher} "
        "{cipher_bits} {mailweir_way_in}");
    ask(SMFIM_ENVRCPT, "i {rcpt_mailer} {rcpt_host} {rcpt_addr}");
    ask(SMFIM_EOH, "i");  // Without this list, Sendmail ignores the next.
    ask(SMFIM_EOM, "i {quarantine} {mailweir_received}");
}

void Macros::complete(Envelope& envelope) const {
    envelope.queue_id = queue_id();
    envelope.client_port = value("{client_port}");
    envelope.mta_name = value("j");
    Message& message = envelope.message;
    message.user = value("{auth_authen}");
    message.listener_name = value("{daemon_name}");
    message.listener_port = value("{daemon_port}");
    if (is_sendmail()) {
        message.user = from_xtext(message.user);
        message.local = message.listener_name == local_listener && is_loopback_address(message.client);
    } else {
        message.local = message.listener_port == "0";
    }
}

void Macros::complete_for_hold(Envelope& envelope) const {
    if (is_sendmail()) {
        envelope.way_in.received = sendmail_received(value("{mailweir_received}"));
        return;
    }
    if (std::string ptr = value("{client_ptr}"); ptr != envelope.client_name && ptr != "unknown")
        envelope.client_ptr = std::move(ptr);
    const std::string way_in = value("{mailweir_way_in}");
    envelope.way_in.hides_client = hides_client(way_in, envelope.message);
    if (way_in.empty()) return;
    const auto is = [&](const char* name, const char* text) { return equal_ignoring_case(field(way_in, name), text); };
    envelope.way_in.service = is("process", "cleanup") ? pickup_service : field(way_in, "service");
    envelope.way_in.received = postfix_received(envelope, {.mail_name = std::string(field(way_in, "mail_name")),
                                                           .names_login = is("login_header", "yes"),
                                                           .names_tls = is("tls_header", "yes"),
                                                           .tls_version = value("{tls_version}"),
                                                           .cipher = value("{cipher}"),
                                                           .cipher_bits = value("{cipher_bits}")});
}

bool Macros::hides_client(std::string_view way_in, const Message& message) const {
    if (message.local) return false;
    if (const auto version = PostfixVersion::parse(field(way_in, "version")))
        return *version >= first_to_hide_clients && equal_ignoring_case(field(way_in, "hide_client"), "yes");
    // The site's setup is too old to tell, and an address that has been shown cannot be taken back. So the client is
    // hidden wherever the site could be hiding it: Postfix's manual rules out only the service for other MTAs.
    const std::string name_and_version = value("v");
    const auto version = PostfixVersion::parse(name_and_version.substr(name_and_version.rfind(' ') + 1));
    return version.value_or(first_to_hide_clients) >= first_to_hide_clients &&
           (!message.sasl_login().empty() || message.listener_port != "25");
}

// Postfix removes a recipient by the spelling that it first had, and reports success even if it finds none.
bool Macros::can_remove_recipients(const Envelope& envelope) const {
    if (is_sendmail()) return true;
    // Of mail from the sendmail command, a milter is only shown addresses that Postfix has rewritten.
    if (envelope.message.local || envelope.way_in.service == pickup_service) return false;
    // The blind copy that recipient_bcc_maps has added for a recipient would stay, and be made again on release.
    if (field(value("{mailweir_way_in}"), "recipient_bcc") == "yes") return false;
    // We cannot predict how Postfix rewrites an address with quotes, comments and the like.
    return std::ranges::all_of(envelope.message.recipients, [](const std::string& address) {
        return std::ranges::none_of(address, is_control) && address.find_first_of(" \"(),:;<>[\\]") == address.npos;
    });
}

std::string Macros::target() const {
    const std::string address = value("{rcpt_addr}");
    if (!is_sendmail() || address.empty()) return "";
    return value("{rcpt_mailer}") + '\n' + value("{rcpt_host}") + '\n' + address;
}

// A site can give a transport or a mailer any name, so only the usual ones tell. Postfix's "relay" is for the domains
// that the site takes mail for, and Sendmail's is for the smart host.
Destination Macros::destination() const {
    const std::string mailer = value("{rcpt_mailer}");
    if (mailer.empty()) return Destination::unknown;
    if (mailer == "smtp" || mailer == "esmtp")
        return normal_domain(value("{rcpt_host}")) == recipient_domain_of(value("{rcpt_addr}"))
                   ? Destination::other_site
                   : Destination::unknown;
    constexpr std::array<std::string_view, 7> to_mailboxes{"local",   "virtual", "lmtp",    "error",
                                                           "dovecot", "cyrus",   "maildrop"};
    const bool stays =
        std::ranges::any_of(to_mailboxes, [&](std::string_view name) { return mailer.starts_with(name); });
    return stays || (mailer == "relay" && !is_sendmail()) ? Destination::own_mailbox : Destination::unknown;
}

std::string Macros::value(std::string name) const {
    const char* text = smfi_getsymval(context_, name.data());
    return text != nullptr ? text : "";
}

}  // namespace mailweir

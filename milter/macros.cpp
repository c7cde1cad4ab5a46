#include "milter/macros.hpp"

#include <libmilter/mfapi.h>

#include "common/network.hpp"
#include "common/text.hpp"

namespace mailweir {
void Macros::request() const {
    const auto ask = [this](int stage, std::string names) { smfi_setsymlist(context_, stage, names.data()); };
    ask(SMFIM_ENVFROM, "i j {auth_authen} {client_port} {daemon_name} {daemon_port} {opMode}");
    ask(SMFIM_ENVRCPT, "i {rcpt_mailer} {rcpt_host} {rcpt_addr}");
    ask(SMFIM_EOH, "i");  // Without this list, Sendmail ignores the next.
    ask(SMFIM_EOM, "i {quarantine}");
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

std::string Macros::target() const {
    const std::string address = value("{rcpt_addr}");
    if (!is_sendmail() || address.empty()) return "";
    return value("{rcpt_mailer}") + '\n' + value("{rcpt_host}") + '\n' + address;
}

std::string Macros::value(std::string name) const {
    const char* text = smfi_getsymval(context_, name.data());
    return text != nullptr ? text : "";
}

}  // namespace mailweir

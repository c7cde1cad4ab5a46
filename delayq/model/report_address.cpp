#include "delayq/model/report_address.hpp"

#include "common/base/text.hpp"
#include "common/mail/address.hpp"

namespace mailweir {

std::string report_address(const Envelope& envelope, const AddressOptions& options) {
    const Message& message = envelope.message;
    const std::string login = normal_login(message.user, options);
    const std::string sender = normal_address(message.sender, options.tag_separators);
    if (login.empty() || sender == login) return message.sender;
    if (login.find('@') != std::string::npos) return address_of_login(message.user, options);

    // A login without a domain is a user of this host: on mx.example.org, alice owns alice@mx.example.org and
    // alice@example.org.
    const std::string host = lower_case(envelope.mta_name);
    const std::string parent = host.substr(host.find('.') + 1);
    const bool is_own =
        sender == login + '@' + host || (parent.find('.') != std::string::npos && sender == login + '@' + parent);
    return is_own ? message.sender : "";
}

}  // namespace mailweir

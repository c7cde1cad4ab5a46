#include "delayq/model/report_address.hpp"

#include "common/base/text.hpp"

namespace mailweir {

namespace {

// Whether the sender is that address, with at most a plain tag. A key's normal form would not do here: it also drops
// "+x%example.com" and the stamps of SRS, by which an MTA routes mail to other hosts.
bool is_spelling_of(std::string_view address, const std::string& sender, const AddressOptions& options) {
    const std::size_t at = address.rfind('@');
    if (sender.size() < address.size() || !sender.starts_with(address.substr(0, at)) ||
        !sender.ends_with(address.substr(at)))
        return false;
    const std::string_view tag = std::string_view(sender).substr(at, sender.size() - address.size());
    return tag.empty() || (options.tag_separators.find(tag.front()) != std::string::npos && is_word(tag, "+-._="));
}

}  // namespace

std::string report_address(const Envelope& envelope, const AddressOptions& options) {
    const Message& message = envelope.message;
    if (message.user.empty()) return message.sender;
    const std::string login = address_of_login(message.user, options);
    const auto is_own = [&](const std::string& address) {
        return is_spelling_of(lower_case(address), lower_case(message.sender), options);
    };
    if (login.find('@') != std::string::npos) return is_own(login) ? message.sender : login;
    if (login.empty()) return "";

    // A login without a domain is a user of this host: on mx.example.org, alice owns alice@mx.example.org and
    // alice@example.org.
    const std::string& host = envelope.mta_name;
    const std::string parent = host.substr(host.find('.') + 1);
    const bool has_parent = parent.find('.') != std::string::npos;
    return is_own(login + '@' + host) || (has_parent && is_own(login + '@' + parent)) ? message.sender : "";
}

}  // namespace mailweir

// A Message is all that rules can know of one message, spelt as the MTA gave it and not yet normalised.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "common/base/units.hpp"
#include "limiter/model/recipient_set.hpp"

namespace mailweir {

// On Sendmail, the sendmail command submits by SMTP like any other client, so its mail is known only by arriving on the
// listener of this name.
constexpr std::string_view local_listener = "mailweir-local";

struct Message {
    std::string sender;  // empty for a bounce
    std::vector<std::string> recipients;
    std::map<std::string, std::string> providers;  // by the recipients' domains, if a rule needs them
    std::string user;                              // the SASL login, or the one that an [[identity]] has named
    std::string client;                            // an IP address, if any; an [[identity]] may have named it too
    std::string country;  // this and the next are the client's, if [geoip] knows them, and are normalised
    std::string asn;
    std::string listener_name;
    std::string listener_port;
    bool local = false;                          // from the sendmail command
    std::map<std::string, std::string> headers;  // the first of each that a rule names, by lower-case name
    Bytes size = 0;
    bool lacks_providers = false;      // the DNS has failed for a domain, which stands in for its provider
    bool is_identified = false;        // an [[identity]] has named the user, who has not logged in to the MTA
    std::string trusted_client;        // the address that has connected, if an [[identity]] has named another client
    std::set<std::string> unresolved;  // the domains that are not in `providers`, since the DNS has not answered
    // The normalised recipients that had bounced or complained when it came; none unless a rule could ask.
    std::optional<std::set<std::string>> bounced;

    // An identity is mailweir's alone, so all that is told to an MTA or written in a header comes from these two.
    [[nodiscard]] std::string_view sasl_login() const { return is_identified ? std::string_view() : user; }
    [[nodiscard]] const std::string& connected_client() const {
        return trusted_client.empty() ? client : trusted_client;
    }
    // Whether `client` tells where the user is. The address of a webmail does not.
    [[nodiscard]] bool shows_place() const { return !is_identified || !trusted_client.empty(); }
};
BOOST_DESCRIBE_STRUCT(Message, (),
                      (sender, recipients, providers, user, client, country, asn, listener_name, listener_port, local,
                       headers, size, lacks_providers, is_identified, trusted_client, unresolved, bounced))

}  // namespace mailweir

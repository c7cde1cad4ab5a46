// A provider is whoever runs a domain's mailboxes. Its name is the registrable domain of the domain's most preferred
// MX, such as "google.com". Looking the MX up is for the caller, who puts the result in Message::providers.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "limiter/model/message.hpp"
#include "limiter/model/recipient_set.hpp"

namespace mailweir {

// The provider of the hosts under each name. The longest name that fits a host counts.
using ProviderNames = std::map<std::string, std::string>;

// What the DNS has said of a domain so far.
struct ProviderSoFar {
    std::optional<std::string> provider;
    bool is_awaited = false;  // its first look-up is under way, and still within the timeout
};

// Returns the provider of an MX host, or of a domain that has none. The name must be normalised. `own` adds to the
// built-in names.
std::string provider_of(std::string_view name, const ProviderNames& own);

// Whether the name is below a registrable domain, as "olc.protection.outlook.com" is.
bool is_part_of_provider(const std::string& name);

// Returns the normal form of a recipient's domain, under which Message::providers has it, or "".
std::string recipient_domain_of(std::string_view mailbox);

// Returns the message with only these recipients, and their providers.
Message for_recipients(const Message& message, const RecipientSet& recipients);

}  // namespace mailweir

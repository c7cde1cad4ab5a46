#include "limiter/model/provider.hpp"

#include <utility>

#include <libpsl.h>

#include "common/mail/address.hpp"
#include "common/net/network.hpp"

namespace mailweir {
namespace {

// Some are other names of a provider's MX hosts. The others are its own mail domains, for when the DNS fails.
const ProviderNames& built_in_provider_names() {
    static const ProviderNames names{
        {"gmail.com", "google.com"},     {"googlemail.com", "google.com"}, {"smtp.goog", "google.com"},
        {"hotmail.com", "outlook.com"},  {"live.com", "outlook.com"},      {"msn.com", "outlook.com"},
        {"mx.microsoft", "outlook.com"}, {"aol.com", "yahoodns.net"},      {"yahoo.com", "yahoodns.net"},
        {"mac.com", "icloud.com"},       {"me.com", "icloud.com"}};
    return names;
}

// The list's private section has the customers of one hoster as domains of their own, so it is left out. A public
// suffix stands for itself.
std::string registrable_domain_of(const std::string& name) {
    std::size_t start = 0;
    for (std::size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', start)) {
        if (::psl_is_public_suffix2(::psl_builtin(), name.c_str() + dot + 1, PSL_TYPE_ICANN) != 0) break;
        start = dot + 1;
    }
    return name.substr(start);
}

}  // namespace

std::string provider_of(std::string_view name, const ProviderNames& own) {
    if (name.starts_with('[') || Network::parse(name)) return std::string(name);
    for (std::string_view suffix = name; !own.empty() && suffix.find('.') != std::string_view::npos;
         suffix.remove_prefix(suffix.find('.') + 1))
        if (const auto found = own.find(std::string(suffix)); found != own.end()) return found->second;
    std::string provider = registrable_domain_of(std::string(name));
    for (const ProviderNames* names : {&built_in_provider_names(), &own})
        if (const auto joined = names->find(provider); joined != names->end()) provider = joined->second;
    return provider;
}

bool is_part_of_provider(const std::string& name) {
    return !name.starts_with('[') && !Network::parse(name) && registrable_domain_of(name) != name;
}

Message for_recipients(const Message& message, const RecipientSet& recipients) {
    Message part = message;
    keep_only(part.recipients, recipients);
    if (part.providers.empty() && part.unresolved.empty()) return part;
    auto providers = std::exchange(part.providers, {});
    auto unresolved = std::exchange(part.unresolved, {});
    for (const std::string& recipient : part.recipients) {
        const std::string domain = recipient_domain_of(recipient);
        part.providers.insert(providers.extract(domain));
        part.unresolved.insert(unresolved.extract(domain));
    }
    return part;
}

std::string recipient_domain_of(std::string_view mailbox) {
    return std::string(domain_of(normal_address(mailbox, "")));
}

}  // namespace mailweir

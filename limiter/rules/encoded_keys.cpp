#include "limiter/rules/encoded_keys.hpp"

#include <algorithm>

#include "common/mail/address.hpp"

namespace mailweir {
namespace {

// An override that also covers the decoded key, such as "*", is no reason to leave the headers encoded.
bool overrides_only_encoded_key(const Rules& rules, const Rule& rule, const std::string& encoded,
                                const std::string& decoded) {
    const auto has_run_time_override = [&](const std::string& key) {
        return rules.directives->override_for({rule.name, key}, rule.per, values_in(key)).has_value();
    };
    return (has_run_time_override(encoded) && !has_run_time_override(decoded)) ||
           (rule.has_override_for(encoded) && !rule.has_override_for(decoded));
}

}  // namespace

Origin origin_for_keys(const Rules& rules, const Message& message) {
    Origin origin(message, rules.addresses);
    const std::optional<Origin> encoded = origin.with_encoded_headers();
    if (!encoded) return origin;
    for (const Rule& rule : rules.list) {
        if (std::ranges::count(rule.per, KeyField::Kind::header, &KeyField::kind) == 0) continue;
        for (const std::string& to : message.recipients) {
            const std::string recipient = normal_address(to, rules.addresses.tag_separators);
            const auto key = key_of(rule.per, *encoded, recipient);
            const auto decoded_key = key_of(rule.per, origin, recipient);
            if (key && decoded_key && overrides_only_encoded_key(rules, rule, *key, *decoded_key)) return *encoded;
            if (!rule.has_key_of_recipient()) break;
        }
    }
    return origin;
}

}  // namespace mailweir

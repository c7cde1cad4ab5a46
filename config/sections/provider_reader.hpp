// These read [providers], [dns] and [feedback]. Errors are thrown as in table.hpp.
#pragma once

#include "config/toml/table.hpp"
#include "limiter/model/provider.hpp"
#include "providers/dns/settings.hpp"
#include "providers/feedback/settings.hpp"

namespace mailweir {

ProviderNames read_provider_names(const Table& file);
DnsSettings read_dns(const Table& file);
std::optional<FeedbackSettings> read_feedback(const Table& file);

}  // namespace mailweir

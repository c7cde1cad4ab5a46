// The command on providers: what they have answered on all nodes, and at what pace they get mail. It needs the milter.
#pragma once

#include "admin/keys/usage_admin.hpp"
#include "providers/status.hpp"

namespace mailweir {

struct ProvidersRequest {
    std::size_t most = 50;
};

struct ProviderReport {
    ProviderOutcomes outcomes;  // As the nodes' logs show them.
    bool has_outcomes = false;
    std::vector<Usage> pace;            // Under the rules that are per provider.
    std::optional<std::uint64_t> held;  // Under those rules, if the sidecar can tell.
};

class ProviderAdmin : Admin {
public:
    explicit ProviderAdmin(Admin admin) : Admin(std::move(admin)) {}

    // Returns that many of the providers that have had mail, the busiest first.
    [[nodiscard]] WithWarnings<std::vector<ProviderReport>> providers(const ProvidersRequest& request) const;
};

Parameters<ProvidersRequest> provider_parameters();

void describe(const ProviderReport& report, JsonFields& fields);

}  // namespace mailweir

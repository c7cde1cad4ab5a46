// The commands on tokens and accounts, which need no process.
#pragma once

#include "admin/access/credentials.hpp"
#include "admin/admin.hpp"

namespace mailweir {

class CredentialAdmin : Admin {
public:
    explicit CredentialAdmin(Admin admin) : Admin(std::move(admin)) {}

    NewCredential add_credential(const CredentialRequest& request) const;
    void remove_credential(Credential::Kind kind, const std::string& name) const;
    [[nodiscard]] std::vector<Credential> credentials(Credential::Kind kind) const;
};

void describe(const Credential& credential, JsonFields& fields);
void describe(const NewCredential& made, JsonFields& fields);

}  // namespace mailweir

// The commands on tokens and accounts, which need no process. With Redis, a change is passed on to the other nodes, and
// there is a warning for each that has yet to learn of it.
#pragma once

#include "access/credentials.hpp"
#include "admin/admin.hpp"

namespace mailweir {

struct CredentialRequest {
    Credential::Kind kind = Credential::Kind::token;
    std::string name;
    AccessRole role = AccessRole::viewer;
    std::vector<std::string> domains;
    std::optional<std::string> password;  // Without one, an account gets a random one.
};

// Changes what is set, and leaves the rest.
struct AccountChange {
    std::string name;
    std::optional<TimePoint> created;  // Of namesakes, only this one is meant.
    std::optional<AccessRole> role;
    std::optional<std::vector<std::string>> domains;  // none in the list for the whole site
    std::optional<std::string> password;
    bool gets_random_password = false;
    std::optional<std::string> totp_secret;  // empty to have no second factor
};

struct NewCredential {
    Credential credential;
    std::string secret;  // If it is a random one. It is told only this once.
};

class CredentialAdmin : Admin {
public:
    explicit CredentialAdmin(Admin admin) : Admin(std::move(admin)) {}

    WithWarnings<NewCredential> add_credential(const CredentialRequest& request) const;
    WithWarnings<NewCredential> change_account(const AccountChange& change) const;
    // The same for the actor's own password or second factor. The caller must have checked its present password.
    WithWarnings<NewCredential> change_own_account(const AccountChange& change) const;
    // Returns warnings.
    std::vector<std::string> remove_credential(Credential::Kind kind, const std::string& name) const;
    [[nodiscard]] std::vector<Credential> credentials(Credential::Kind kind) const;

private:
    [[nodiscard]] WithWarnings<NewCredential> apply(const AccountChange& change) const;
    [[nodiscard]] std::vector<std::string> tell_other_nodes() const;
};

void describe(const Credential& credential, JsonFields& fields);
void describe(const NewCredential& made, JsonFields& fields);

}  // namespace mailweir

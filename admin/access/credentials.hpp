// Credentials are who may use the web process: tokens for programs, and accounts for people. Only hashes of their
// secrets are kept. The file is read at each use, so a change acts at once. Errors are thrown as Failure.
//
// The file is the line "mailweir credentials 1", a Checksum, and the list in MessagePack. It is replaced as a whole.
#pragma once

#include <boost/describe/enum.hpp>

#include "common/storage/state_dir.hpp"
#include "limiter/model/scope.hpp"

namespace mailweir {

// Each may do all that the one before it may.
enum class AccessRole : std::uint8_t { viewer, operator_, admin };
BOOST_DESCRIBE_ENUM(AccessRole, viewer, operator_, admin)

std::string_view role_name(AccessRole role);
// Throws BadValue.
AccessRole parse_role(std::string_view text);

struct Credential {
    enum class Kind : std::uint8_t { token, account };
    BOOST_DESCRIBE_NESTED_ENUM(Kind, token, account)

    Kind kind = Kind::token;
    std::string name;  // in lower case
    AccessRole role = AccessRole::viewer;
    Scope scope;
    TimePoint created;
    std::string hash;  // BLAKE2b of a token, which is random; Argon2id of a password
};
BOOST_DESCRIBE_STRUCT(Credential, (), (kind, name, role, scope, created, hash))

struct CredentialRequest {
    Credential::Kind kind = Credential::Kind::token;
    std::string name;
    AccessRole role = AccessRole::viewer;
    std::vector<std::string> domains;
    std::optional<std::string> password;  // Without one, an account gets a random one.
};

struct NewCredential {
    Credential credential;
    std::string secret;  // If it is a random one. It is told only this once.
};

class Credentials {
public:
    explicit Credentials(StateDir state) : state_(std::move(state)) {}

    // Stores it with the hash of the secret.
    void add(Credential credential, const std::string& secret) const;
    void remove(Credential::Kind kind, const std::string& name) const;
    [[nodiscard]] std::vector<Credential> list(Credential::Kind kind) const;

    [[nodiscard]] std::optional<Credential> with_token(const std::string& token) const;
    // It takes 64 MB and a good part of a second, whether or not there is such an account.
    [[nodiscard]] std::optional<Credential> with_password(const std::string& name, const std::string& password) const;
    // Whether the account is still there, and has not been made anew.
    [[nodiscard]] bool has(const Credential& account) const;

private:
    [[nodiscard]] std::vector<Credential> load() const;
    void change(const std::function<void(std::vector<Credential>&)>& how) const;

    StateDir state_;
};

// A token, or a password for an account.
std::string new_secret(Credential::Kind kind);
// Returns what a random secret may be stored or looked up by.
std::string hash_of_token(std::string_view token);

}  // namespace mailweir

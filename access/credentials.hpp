// Credentials are who may use the web process: tokens for programs, and accounts for people. Only hashes of
// tokens and passwords are kept. The file is read at each use, so a change acts at once. Errors are thrown as Failure.
//
// The file is the line "mailweir credentials 2", a Checksum, and the list in MessagePack. It is replaced as a whole.
//
// Nodes merge their lists. Two of them may have added the same name before they met, and neither secret may stop
// working. So a credential is known by its name and the time at which it was added, and a command on a name is for all
// that have it.
#pragma once

#include <functional>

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
    std::string hash;         // BLAKE2b of a token, which is random; Argon2id of a password
    std::string totp_secret;  // of an account that has a second factor
    std::string browser_key;  // signs the cookie by which an account knows a browser that has signed in before
    TimePoint changed;
    bool is_removed = false;  // The record stays, so that a node that has missed the removal cannot bring it back.

    [[nodiscard]] std::string id() const;
    // Stores the hash of the token or the password.
    void set_secret(const std::string& secret);
};
BOOST_DESCRIBE_STRUCT(Credential, (),
                      (kind, name, role, scope, created, hash, totp_secret, browser_key, changed, is_removed))

class Credentials {
public:
    explicit Credentials(StateDir state) : state_(std::move(state)) {}

    // Stores it with the hash of the secret.
    void add(Credential credential, const std::string& secret) const;
    void remove(Credential::Kind kind, const std::string& name) const;
    // Changes each account of this name, or only the one that was added at that time. Returns the last.
    Credential change_account(const std::string& name, std::optional<TimePoint> created,
                              const std::function<void(Credential&)>& how) const;
    [[nodiscard]] std::vector<Credential> list(Credential::Kind kind) const;

    // These two are for the exchange between nodes, and include the removed ones.
    [[nodiscard]] std::vector<Credential> load() const;
    void merge(const std::vector<Credential>& others) const;

    [[nodiscard]] std::optional<Credential> with_token(const std::string& token) const;
    // It takes 64 MB and a good part of a second, whether or not there is such an account.
    [[nodiscard]] std::optional<Credential> with_password(const std::string& name, const std::string& password) const;
    // Returns the account as it is now, unless it has been removed or has got another password or second factor.
    [[nodiscard]] std::optional<Credential> current(const Credential& account) const;
    [[nodiscard]] std::vector<Credential> accounts_named(const std::string& name) const;

private:
    void change(const std::function<void(std::vector<Credential>&)>& how) const;

    StateDir state_;
};

// A token, or a password for an account.
std::string new_secret(Credential::Kind kind);
// Returns what a random secret may be stored or looked up by.
std::string hash_of_token(std::string_view token);

}  // namespace mailweir

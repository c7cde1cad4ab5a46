#include "admin/access/credential_admin.hpp"

#include <sysexits.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"

namespace mailweir {
namespace {

std::string credential_command(Credential::Kind kind, std::string_view verb) {
    return fmt::format("{} {}", boost::describe::enum_to_string(kind, ""), verb);
}

Scope scope_of(const std::vector<std::string>& domains) {
    Scope scope;
    for (const std::string& typed : domains) {
        const std::string domain = normal_value({KeyField::Kind::user_domain}, typed, {});
        if (!is_word(domain, ".-_") || domain.starts_with('.') || domain.find("..") != std::string::npos)
            throw Failure(EX_USAGE, in_quotes(typed) + " is not one domain, such as example.org");
        scope.domains.insert(domain);
    }
    return scope;
}

void check_password(const std::optional<std::string>& password) {
    constexpr std::size_t least = 12;
    constexpr std::size_t most = 1000;
    if (password && (password->size() < least || password->size() > most || !is_utf8(*password)))
        throw Failure(EX_USAGE, "a password is 12 to 1000 bytes of UTF-8");
}

std::string rights_of(const Credential& credential) {
    return std::string(
        trim(fmt::format("{} {}", role_name(credential.role), fmt::join(credential.scope.domains, " "))));
}

}  // namespace

WithWarnings<NewCredential> CredentialAdmin::add_credential(const CredentialRequest& request) const {
    constexpr std::size_t max_name = 64;
    require_whole_site();
    if (!is_word(request.name, ".-_@+") || request.name.size() > max_name)
        throw Failure(EX_USAGE, R"(a name is 1 to 64 letters, digits, ".", "-", "_", "+" and "@")");
    check_password(request.password);

    const Credential credential{request.kind, lower_case(request.name), request.role, scope_of(request.domains),
                                system_now()};
    const std::string secret = request.password.value_or(new_secret(request.kind));
    make_directory(state().root());
    audited(credential_command(request.kind, "add"), credential.name, [&] {
        Credentials(state()).add(credential, secret);
        return rights_of(credential);
    });
    return {{credential, request.password ? "" : secret}, tell_other_nodes()};
}

WithWarnings<NewCredential> CredentialAdmin::change_account(const AccountChange& change) const {
    require_whole_site();
    if (!change.role && !change.domains && !change.password && !change.gets_random_password && !change.totp_secret)
        throw Failure(EX_USAGE, "say what is to change, such as --role or --new-password");
    return apply(change);
}

WithWarnings<NewCredential> CredentialAdmin::change_own_account(const AccountChange& change) const {
    return apply({.name = actor().name,
                  .created = change.created,
                  .password = change.password,
                  .totp_secret = change.totp_secret});
}

WithWarnings<NewCredential> CredentialAdmin::apply(const AccountChange& change) const {
    check_password(change.password);
    const Scope scope = scope_of(change.domains.value_or(std::vector<std::string>()));
    NewCredential changed{.secret = change.gets_random_password ? new_secret(Credential::Kind::account) : ""};
    const std::string password = change.password.value_or(changed.secret);
    audited("account set", lower_case(change.name), [&] {
        changed.credential = Credentials(state()).change_account(change.name, change.created, [&](Credential& account) {
            account.role = change.role.value_or(account.role);
            if (change.domains) account.scope = scope;
            if (!password.empty()) account.set_secret(password);
            account.totp_secret = change.totp_secret.value_or(account.totp_secret);
        });
        std::vector<std::string> words;
        if (change.role || change.domains) words.push_back(rights_of(changed.credential));
        if (!password.empty()) words.emplace_back("new password");
        if (change.totp_secret)
            words.emplace_back(change.totp_secret->empty() ? "no second factor" : "new second factor");
        return fmt::to_string(fmt::join(words, ", "));
    });
    return {changed, tell_other_nodes()};
}

std::vector<std::string> CredentialAdmin::remove_credential(Credential::Kind kind, const std::string& name) const {
    require_whole_site();
    audited(credential_command(kind, "remove"), name, [&] {
        Credentials(state()).remove(kind, name);
        return "done";
    });
    return tell_other_nodes();
}

std::vector<std::string> CredentialAdmin::tell_other_nodes() const {
    std::vector<std::string> warnings;
    for (const SilentNode& silent : nodes().sync())
        warnings.push_back(silent.text("the change is not yet in force there"));
    return warnings;
}

std::vector<Credential> CredentialAdmin::credentials(Credential::Kind kind) const {
    require_whole_site();
    return Credentials(state()).list(kind);
}

void describe(const Credential& credential, JsonFields& fields) {
    fields.set_name("Credential");
    fields.add("name", credential.name);
    fields.add("role", OneOf{role_name(credential.role), {"viewer", "operator", "admin"}});
    fields.add("domains", credential.scope.domains, "Empty for the whole site");
    fields.add("created", credential.created);
    fields.add("totp", !credential.totp_secret.empty(), "It has a second factor");
}

void describe(const NewCredential& made, JsonFields& fields) {
    describe(made.credential, fields);
    fields.set_name("NewCredential");
    const bool is_token = made.credential.kind == Credential::Kind::token;
    fields.add_if(is_token, "token", null_if_empty(made.secret));
    fields.add_if(!is_token, "password", null_if_empty(made.secret), "Null unless mailweir has just made it up");
}

}  // namespace mailweir

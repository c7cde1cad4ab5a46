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

}  // namespace

NewCredential CredentialAdmin::add_credential(const CredentialRequest& request) const {
    constexpr std::size_t max_name = 64;
    constexpr std::size_t least_password = 12;
    constexpr std::size_t most_password = 1000;
    require_whole_site();
    if (!is_word(request.name, ".-_@+") || request.name.size() > max_name)
        throw Failure(EX_USAGE, R"(a name is 1 to 64 letters, digits, ".", "-", "_", "+" and "@")");
    if (const auto& password = request.password;
        password && (password->size() < least_password || password->size() > most_password || !is_utf8(*password)))
        throw Failure(EX_USAGE, "a password is 12 to 1000 bytes of UTF-8");

    const Credential credential{request.kind, lower_case(request.name), request.role, scope_of(request.domains),
                                system_now()};
    const std::string secret = request.password.value_or(new_secret(request.kind));
    make_directory(state().root());
    audited(credential_command(request.kind, "add"), credential.name, [&] {
        Credentials(state()).add(credential, secret);
        return std::string(
            trim(fmt::format("{} {}", role_name(credential.role), fmt::join(credential.scope.domains, " "))));
    });
    return {credential, request.password ? "" : secret};
}

void CredentialAdmin::remove_credential(Credential::Kind kind, const std::string& name) const {
    require_whole_site();
    audited(credential_command(kind, "remove"), name, [&] {
        Credentials(state()).remove(kind, name);
        return "done";
    });
}

std::vector<Credential> CredentialAdmin::credentials(Credential::Kind kind) const {
    require_whole_site();
    return Credentials(state()).list(kind);
}

void describe(const Credential& credential, JsonFields& fields) {
    fields.add("name", credential.name);
    fields.add("role", OneOf{role_name(credential.role), {"viewer", "operator", "admin"}});
    fields.add("domains", credential.scope.domains, "Empty for the whole site");
    fields.add("created", credential.created);
}

void describe(const NewCredential& made, JsonFields& fields) {
    describe(made.credential, fields);
    fields.add(made.credential.kind == Credential::Kind::token ? "token" : "password", null_if_empty(made.secret));
}

}  // namespace mailweir

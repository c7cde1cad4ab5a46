// The commands on who may use the web process: token and account.

#include <iostream>

#include "admin/access/credential_admin.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/text/record_text.hpp"

namespace mailweir {
namespace {

std::string password_from_input() {
    std::string line;
    std::getline(std::cin, line);
    if (line.ends_with('\r')) line.pop_back();
    return line;
}

void add_account_set(CLI::App& parent, Invocation& invocation) {
    CLI::App& set =
        add_command(parent, "set", "Change an account's role, scope or password, with effect at once", invocation);
    AccountChange& change = run_with(set, AccountChange(), [&](const AccountChange& given) {
        print_result(CredentialAdmin(invocation.admin()).change_account(given), invocation.json, print_new_credential);
    });
    set.add_option("NAME", change.name, "Its name")->required()->type_name("");
    add_checked(set, "--role", "ROLE", "viewer, operator or admin",
                [&](const std::string& text) { change.role = parse_role(text); });
    add_argument(set,
                 {.name = "domain",
                  .placeholder = "DOMAIN",
                  .help = "Only this domain's mail, in place of its scope; may be repeated",
                  .may_repeat = true},
                 [&](const ArgumentValues& domains) { change.domains = domains; });
    set.add_flag_callback(
           "--all-domains", [&] { change.domains.emplace(); }, "Give it the whole site")
        ->excludes("--domain")
        ->disable_flag_override();
    set.add_flag("--new-password", change.gets_random_password, "Make up a password, print it, and end its sessions");
    set.add_flag_callback(
           "--password-stdin", [&] { change.password = password_from_input(); },
           "Read a new password from standard input, and end its sessions")
        ->excludes("--new-password");
    set.add_flag_callback(
           "--no-totp", [&] { change.totp_secret = ""; }, "Remove its second factor, as when the phone is lost")
        ->disable_flag_override();
}

void add_credential_group(CLI::App& program, Invocation& invocation, Credential::Kind kind, const std::string& noun,
                          const std::string& summary) {
    const bool is_account = kind == Credential::Kind::account;
    CLI::App& parent = *program.add_subcommand(noun, summary)->require_subcommand(1);
    CLI::App& add = add_command(
        parent, "add", is_account ? "Add an account, and print its password" : "Add a token, and print it", invocation);
    CredentialRequest& request = run_with(add, CredentialRequest{kind}, [&](const CredentialRequest& given) {
        print_result(CredentialAdmin(invocation.admin()).add_credential(given), invocation.json, print_new_credential);
    });
    add.add_option("NAME", request.name, "Its name, which the audit shows")->required()->type_name("");
    add_checked(add, "--role", "ROLE", "viewer, operator or admin", [&](const std::string& text) {
        request.role = parse_role(text);
    })->required();
    add_checked(add, "--domain", "DOMAIN", "Only this domain's mail; may be repeated", [&](const std::string& text) {
        request.domains.push_back(text);
    })->trigger_on_parse();
    if (is_account)
        add.add_flag_callback(
            "--password-stdin", [&] { request.password = password_from_input(); },
            "Read the password from standard input, and make none up");
    if (is_account) add_account_set(parent, invocation);

    add_command(parent, "list", is_account ? "List the accounts" : "List the tokens", invocation)
        .callback([&invocation, kind] {
            print_result(CredentialAdmin(invocation.admin()).credentials(kind), invocation.json, print_credentials);
        });
    CLI::App& remove = *parent.add_subcommand(
        "remove", is_account ? "Remove an account, and end its sessions" : "Remove a token, with effect at once");
    std::string& name = run_with(remove, std::string(), [&invocation, kind](const std::string& given) {
        std::ranges::for_each(CredentialAdmin(invocation.admin()).remove_credential(kind, given), print_warning);
        fmt::print("Removed {}.\n", given);
    });
    remove.add_option("NAME", name, "Its name")->required()->type_name("");
}

}  // namespace

void add_credential_commands(CLI::App& program, Invocation& invocation) {
    add_credential_group(program, invocation, Credential::Kind::token, "token",
                         "Manage the tokens with which programs use the API");
    add_credential_group(program, invocation, Credential::Kind::account, "account",
                         "Manage the accounts with which people use the console");
}

}  // namespace mailweir

#include "access/credentials.hpp"

#include <fcntl.h>
#include <sysexits.h>

#include <thread>

#include <fmt/format.h>
#include <sodium.h>

#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "common/storage/checksum.hpp"
#include "common/storage/record.hpp"

namespace mailweir {
namespace {

constexpr std::string_view credentials_heading = "mailweir credentials 2\n";
constexpr std::string_view heading_of_format_1 = "mailweir credentials 1\n";

void start_sodium() {
    if (::sodium_init() < 0) throw Failure(EX_SOFTWARE, "libsodium cannot start");
}

std::string hash_of_password(const std::string& password) {
    start_sodium();
    std::array<char, crypto_pwhash_STRBYTES> hash{};
    if (::crypto_pwhash_str(hash.data(), password.data(), password.size(), crypto_pwhash_OPSLIMIT_INTERACTIVE,
                            crypto_pwhash_MEMLIMIT_INTERACTIVE) != 0)
        throw std::bad_alloc();
    return hash.data();
}

const char* kind_name(Credential::Kind kind) {
    return boost::describe::enum_to_string(kind, "");
}

// Clocks differ between nodes, and a change must still beat the one that it follows.
void mark_changed(Credential& credential) {
    credential.changed = std::max(system_now(), credential.changed + Duration(1));
}

void mark_removed(Credential& credential) {
    credential = {.kind = credential.kind,
                  .name = credential.name,
                  .created = credential.created,
                  .changed = credential.changed,
                  .is_removed = true};
}

Credential from_format_1(Credential credential) {
    credential.changed = credential.created;
    credential.browser_key = hash_of_token(credential.hash);
    return credential;
}

// Applies `how` to each credential of the name, and fails if there is none.
void change_named(std::vector<Credential>& all, Credential::Kind kind, const std::string& name,
                  std::optional<TimePoint> created, const std::function<void(Credential&)>& how) {
    bool has_any = false;
    for (Credential& one : all) {
        if (one.is_removed || one.kind != kind || one.name != lower_case(name) ||
            created.value_or(one.created) != one.created)
            continue;
        has_any = true;
        mark_changed(one);
        how(one);
    }
    if (!has_any) throw Failure(EX_NOINPUT, fmt::format("there is no {} named {}", kind_name(kind), in_quotes(name)));
}

}  // namespace

std::string Credential::id() const {
    return fmt::format("{}:{}:{}", kind_name(kind), name, created.time_since_epoch().count());
}

void Credential::set_secret(const std::string& secret) {
    hash = kind == Kind::token ? hash_of_token(secret) : hash_of_password(secret);
}

std::string_view role_name(AccessRole role) {
    constexpr std::array<std::string_view, 3> names{"viewer", "operator", "admin"};
    return names.at(static_cast<std::size_t>(role));
}

AccessRole parse_role(std::string_view text) {
    for (const AccessRole role : {AccessRole::viewer, AccessRole::operator_, AccessRole::admin})
        if (equal_ignoring_case(text, role_name(role))) return role;
    throw BadValue(in_quotes(text) + " is not viewer, operator or admin");
}

std::string new_secret(Credential::Kind kind) {
    return kind == Credential::Kind::token ? "mw_" + lower_case(random_token(40)) : lower_case(random_token(20));
}

std::string hash_of_token(std::string_view token) {
    start_sodium();
    std::string hash(crypto_generichash_BYTES, '\0');
    ::crypto_generichash(reinterpret_cast<unsigned char*>(hash.data()), hash.size(),
                         reinterpret_cast<const unsigned char*>(token.data()), token.size(), nullptr, 0);
    return hash;
}

std::vector<Credential> Credentials::load() const {
    const AsOwnerOf owner(state_);
    if (!std::filesystem::exists(state_.credentials())) return {};
    const std::string bytes = read_file(state_.credentials());
    try {
        const bool is_format_1 = bytes.starts_with(heading_of_format_1);
        if (!is_format_1 && !bytes.starts_with(credentials_heading)) throw BadValue("it is not in format 1 or 2");
        const auto packed = checked_content(is_format_1 ? heading_of_format_1 : credentials_heading, bytes);
        if (!packed) throw BadValue("its checksum is wrong");
        auto all = unpack<std::vector<Credential>>(*packed);
        if (is_format_1) std::ranges::transform(all, all.begin(), from_format_1);
        return all;
    } catch (const BadValue& damage) {
        throw Failure(EX_DATAERR,
                      fmt::format("{} is damaged: {}. Restore it, or remove it and add all tokens and accounts again",
                                  state_.credentials().native(), damage.what()));
    }
}

void Credentials::change(const std::function<void(std::vector<Credential>&)>& how) const {
    make_directory(state_.root());
    const AsOwnerOf owner(state_);
    const File lock(state_.root() / "credentials.lock", O_RDWR | O_CREAT);
    while (!lock.try_lock()) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    std::vector<Credential> all = load();
    const std::string before = pack(all);
    how(all);
    const std::string packed = pack(all);
    if (packed == before) return;
    replace_file(state_.credentials(), with_checksum(credentials_heading, packed));
}

void Credentials::add(Credential credential, const std::string& secret) const {
    credential.set_secret(secret);
    credential.browser_key = random_token(40);
    change([&](std::vector<Credential>& all) {
        for (const Credential& other : all) {
            if (other.kind != credential.kind || other.name != credential.name) continue;
            if (!other.is_removed)
                throw Failure(EX_USAGE, fmt::format("the {} {} is there already", kind_name(other.kind), other.name));
            credential.created = std::max(credential.created, other.changed + Duration(1));
        }
        credential.changed = credential.created;
        all.push_back(credential);
    });
}

void Credentials::remove(Credential::Kind kind, const std::string& name) const {
    change([&](std::vector<Credential>& all) { change_named(all, kind, name, std::nullopt, mark_removed); });
}

Credential Credentials::change_account(const std::string& name, std::optional<TimePoint> created,
                                       const std::function<void(Credential&)>& how) const {
    Credential last;
    change([&](std::vector<Credential>& all) {
        change_named(all, Credential::Kind::account, name, created, [&](Credential& account) {
            how(account);
            last = account;
        });
    });
    return last;
}

void Credentials::merge(const std::vector<Credential>& others) const {
    change([&](std::vector<Credential>& all) {
        for (const Credential& other : others) {
            const auto own = std::ranges::find(all, other.id(), &Credential::id);
            if (own == all.end())
                all.push_back(other);
            else if (own->changed < other.changed)
                *own = other;
        }
        // A removal beats a later change on a node that had missed it, and covers a namesake that it did not know of.
        std::vector<Credential> removals = all;
        removals.insert(removals.end(), others.begin(), others.end());
        std::erase_if(removals, [](const Credential& one) { return !one.is_removed; });
        for (Credential& one : all) {
            const auto removal = std::ranges::find_if(removals, [&](const Credential& gone) {
                return gone.kind == one.kind && gone.name == one.name && one.created <= gone.changed;
            });
            if (one.is_removed || removal == removals.end()) continue;
            mark_removed(one);
            one.changed += Duration(1);
        }
    });
}

std::vector<Credential> Credentials::list(Credential::Kind kind) const {
    std::vector<Credential> all = load();
    std::erase_if(all, [&](const Credential& one) { return one.is_removed || one.kind != kind; });
    return all;
}

std::vector<Credential> Credentials::accounts_named(const std::string& name) const {
    std::vector<Credential> accounts = list(Credential::Kind::account);
    std::erase_if(accounts, [&](const Credential& one) { return one.name != lower_case(name); });
    return accounts;
}

std::optional<Credential> Credentials::with_token(const std::string& token) const {
    const std::vector<Credential> tokens = list(Credential::Kind::token);
    const auto found = std::ranges::find(tokens, hash_of_token(token), &Credential::hash);
    return found == tokens.end() ? std::nullopt : std::optional(*found);
}

std::optional<Credential> Credentials::with_password(const std::string& name, const std::string& password) const {
    start_sodium();
    const std::vector<Credential> accounts = accounts_named(name);
    for (const Credential& account : accounts)
        if (::crypto_pwhash_str_verify(account.hash.c_str(), password.data(), password.size()) == 0) return account;
    if (accounts.empty()) hash_of_password(password);
    return std::nullopt;
}

std::optional<Credential> Credentials::current(const Credential& account) const {
    for (const Credential& one : accounts_named(account.name))
        if (one.created == account.created && one.hash == account.hash && one.totp_secret == account.totp_secret)
            return one;
    return std::nullopt;
}

}  // namespace mailweir

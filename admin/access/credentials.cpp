#include "admin/access/credentials.hpp"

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

constexpr std::string_view credentials_heading = "mailweir credentials 1\n";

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

}  // namespace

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
        if (!bytes.starts_with(credentials_heading)) throw BadValue("it is not in format 1");
        const Checksum expected = Checksum::parse(bytes.substr(credentials_heading.size(), Checksum::width));
        const std::string packed = bytes.substr(credentials_heading.size() + Checksum::width);
        if (expected != Checksum::of(packed)) throw BadValue("its checksum is wrong");
        return unpack<std::vector<Credential>>(packed);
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
    how(all);
    const std::string packed = pack(all);
    replace_file(state_.credentials(), std::string(credentials_heading) + Checksum::of(packed).bytes() + packed);
}

void Credentials::add(Credential credential, const std::string& secret) const {
    credential.hash = credential.kind == Credential::Kind::token ? hash_of_token(secret) : hash_of_password(secret);
    change([&](std::vector<Credential>& all) {
        for (const Credential& other : all)
            if (other.kind == credential.kind && other.name == credential.name)
                throw Failure(EX_USAGE, fmt::format("the {} {} is there already: remove it first",
                                                    kind_name(other.kind), other.name));
        all.push_back(credential);
    });
}

void Credentials::remove(Credential::Kind kind, const std::string& name) const {
    change([&](std::vector<Credential>& all) {
        if (std::erase_if(all,
                          [&](const Credential& one) { return one.kind == kind && one.name == lower_case(name); }) == 0)
            throw Failure(EX_NOINPUT, fmt::format("there is no {} named {}", kind_name(kind), in_quotes(name)));
    });
}

std::vector<Credential> Credentials::list(Credential::Kind kind) const {
    std::vector<Credential> all = load();
    std::erase_if(all, [&](const Credential& one) { return one.kind != kind; });
    return all;
}

std::optional<Credential> Credentials::with_token(const std::string& token) const {
    const std::vector<Credential> tokens = list(Credential::Kind::token);
    const auto found = std::ranges::find(tokens, hash_of_token(token), &Credential::hash);
    return found == tokens.end() ? std::nullopt : std::optional(*found);
}

std::optional<Credential> Credentials::with_password(const std::string& name, const std::string& password) const {
    start_sodium();
    for (const Credential& account : list(Credential::Kind::account))
        if (account.name == lower_case(name))
            return ::crypto_pwhash_str_verify(account.hash.c_str(), password.data(), password.size()) == 0
                       ? std::optional(account)
                       : std::nullopt;
    hash_of_password(password);
    return std::nullopt;
}

bool Credentials::has(const Credential& account) const {
    return std::ranges::count(list(Credential::Kind::account), account.hash, &Credential::hash) > 0;
}

}  // namespace mailweir

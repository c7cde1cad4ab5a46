#include "web/gate.hpp"

#include <fmt/format.h>

#include "common/base/hash.hpp"
#include "common/base/keyed_hash.hpp"
#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "common/net/network.hpp"

namespace mailweir {
namespace {

constexpr std::string_view session_cookie = "mailweir_session";

std::string cookie_in(const Visit& visit, std::string_view name) {
    const std::string cookies = visit.request.header("cookie");
    const std::string lead = std::string(name) + '=';
    for (const std::string_view cookie : split(cookies, ';'))
        if (trim(cookie).starts_with(lead)) return std::string(trim(cookie).substr(lead.size()));
    return "";
}

// Without a Path, the cookie is for the folder of the URL that set it, wherever a proxy has put that.
std::string cookie_to_set(const Visit& visit, std::string_view name, std::string_view value,
                          std::optional<std::chrono::seconds> life = {}) {
    return fmt::format("{}={}; HttpOnly; SameSite=Strict{}{}", name, value,
                       visit.settings.is_secure() ? "; Secure" : "",
                       life ? fmt::format("; Max-Age={}", life->count()) : "");
}

// Hashes are compared, so that the time taken tells nothing of the secret.
bool is_same_secret(std::string_view given, std::string_view secret) {
    return hash_of_token(given) == hash_of_token(secret);
}

// A browser has one for each account that it has signed in to. It opens nothing, and only has its guesses counted
// apart.
std::string browser_cookie_of(const std::string& name) {
    return fmt::format("mailweir_browser_{:08x}", hash64(lower_case(name)) >> 32U);
}

std::string browser_mark(const Credential& account, std::string_view browser) {
    return fmt::format("{}.{}", browser, hmac_sha256(account.browser_key, browser));
}

std::string name_by_proxy(const Visit& visit) {
    const WebSettings& settings = visit.settings;
    if (settings.proxy_secret.empty() || !is_same_secret(visit.request.header("x-proxy-secret"), settings.proxy_secret))
        return "";
    return lower_case(trim(visit.request.header(settings.user_header)));
}

}  // namespace

std::string Visit::address() const {
    const std::string forwarded = settings.proxy ? request.header("x-forwarded-for") : "";
    const auto last = Network::parse(trim(std::string_view(forwarded).substr(forwarded.rfind(',') + 1)));
    return last ? last->text() : request.peer;
}

std::optional<Caller> Gate::caller_of(const Visit& visit) {
    constexpr std::string_view scheme = "Bearer ";
    // A proxy may ask for a password of its own, in the same header.
    if (const std::string header = visit.request.header("authorization");
        equal_ignoring_case(header.substr(0, scheme.size()), scheme)) {
        const auto token = credentials_.with_token(std::string(trim(header.substr(scheme.size()))));
        return token ? std::optional(Caller{*token}) : std::nullopt;
    }
    const auto session = sessions_.find(cookie_in(visit, session_cookie), system_now());
    // A session of the proxy's lasts only while that names the same person.
    if (!session || (session->is_by_proxy && name_by_proxy(visit) != session->account.name)) return std::nullopt;
    const auto account = credentials_.current(session->account);
    return account ? std::optional(Caller{*account, session->csrf, session->is_by_proxy}) : std::nullopt;
}

std::optional<Caller> Gate::sign_in_by_proxy(const Visit& visit) {
    const std::string name = name_by_proxy(visit);
    if (name.empty()) return std::nullopt;
    const std::vector<Credential> accounts = credentials_.accounts_named(name);
    if (accounts.empty())
        throw HttpRefusal(401, "the proxy has signed you in as " + in_quotes(name) + ", and there is no such account");
    return begin_session(visit, *std::ranges::min_element(accounts, {}, &Credential::role), true);
}

bool Gate::limited(const Visit& visit, const std::string& name, const std::function<bool()>& is_right) {
    Guesser guesser{visit.address(), name};
    if (guesser.address == "127.0.0.1" || guesser.address == "::1") guesser.address.clear();
    const std::string mark = cookie_in(visit, browser_cookie_of(name));
    const std::string browser = mark.substr(0, mark.find('.'));
    for (const Credential& account : credentials_.accounts_named(name))
        if (is_same_secret(mark, browser_mark(account, browser))) guesser.browser = browser;
    const std::optional<bool> answer = limit_.try_password(guesser, system_now(), is_right);
    if (!answer) throw HttpRefusal(429, "there have been too many tries: wait a few minutes");
    // It is not audited, or anybody could push the audit's entries out.
    if (!*answer) Log("web").warning("sign_in_failed", {{"client", visit.address()}, {"name", name}});
    return *answer;
}

bool Gate::use_code(const std::string& secret, const std::string& code) {
    const auto step = totp_step_of(secret, code, system_now());
    const std::scoped_lock lock(mutex_);
    std::int64_t& last = last_steps_[hash_of_token(secret)];
    if (!step || *step <= last) return false;
    last = *step;
    return true;
}

Caller Gate::sign_in(const Visit& visit, const std::string& name, const std::string& password,
                     const std::string& code) {
    constexpr std::size_t max_name = 64;
    std::optional<Credential> account;
    const bool is_right = limited(visit, name.substr(0, max_name + 1), [&] {
        account = credentials_.with_password(name, password);
        return account && (account->totp_secret.empty() || use_code(account->totp_secret, code));
    });
    if (!account) throw HttpRefusal(401, "the name or the password is wrong");
    if (!is_right)
        throw HttpRefusal(401, code.empty() ? "this account also needs the code from its authenticator app"
                                            : "the code is wrong, or has been used");
    Caller caller = begin_session(visit, *account, false);
    caller.cookies.push_back(cookie_to_set(visit, browser_cookie_of(name), browser_mark(*account, random_token(20)),
                                           std::chrono::days(400)));
    return caller;
}

Caller Gate::begin_session(const Visit& visit, const Credential& account, bool is_by_proxy) {
    std::string secret;
    Admin(state_, {account.name, "web", visit.address(), account.scope}).audited("sign in", "", [&] {
        secret = sessions_.begin(account, system_now(), is_by_proxy);
        return is_by_proxy ? "done, by the proxy" : "done";
    });
    return {account,
            sessions_.find(secret, system_now()).value_or(Session()).csrf,
            is_by_proxy,
            {cookie_to_set(visit, session_cookie, secret)}};
}

std::string Gate::sign_out(const Visit& visit) {
    sessions_.end(cookie_in(visit, session_cookie));
    return cookie_to_set(visit, session_cookie, "", std::chrono::seconds(0));
}

Session Gate::own_session(const Visit& visit) {
    const std::optional<Caller> caller = caller_of(visit);
    auto session = sessions_.find(cookie_in(visit, session_cookie), system_now());
    if (!caller || caller->credential.kind != Credential::Kind::account || !session)
        throw HttpRefusal(403, "that is only for an account");
    // A password in a URL would get into logs.
    if (!visit.request.query.empty()) throw HttpRefusal(400, "give the parameters in the body");
    return std::move(*session);
}

Credential Gate::require_own_password(const Visit& visit, const std::string& password) {
    Credential account = own_session(visit).account;
    const bool is_right = limited(visit, account.name, [&] {
        const auto found = credentials_.with_password(account.name, password);
        return found && found->created == account.created;
    });
    if (!is_right) throw HttpRefusal(403, "that is not your present password");
    return account;
}

std::vector<std::string> Gate::change_own(const Visit& visit, const Admin& admin, const AccountChange& change) {
    WithWarnings<NewCredential> changed = CredentialAdmin(admin).change_own_account(change);
    sessions_.change(cookie_in(visit, session_cookie), [&](Session& session) {
        session.account = changed.value.credential;
        session.offered_totp_secret.clear();
    });
    return std::move(changed.warnings);
}

std::vector<std::string> Gate::change_password(const Visit& visit, const Admin& admin, const std::string& password,
                                               const std::string& new_password) {
    const Credential account = require_own_password(visit, password);
    return change_own(visit, admin, {.created = account.created, .password = new_password});
}

TotpEnrolment Gate::offer_totp(const Visit& visit, const std::string& password, const std::string& host) {
    const Credential account = require_own_password(visit, password);
    const std::string secret = new_totp_secret();
    sessions_.change(cookie_in(visit, session_cookie), [&](Session& session) { session.offered_totp_secret = secret; });
    return TotpEnrolment::of(secret, account.name, host);
}

std::vector<std::string> Gate::confirm_totp(const Visit& visit, const Admin& admin, const std::string& code) {
    const Session session = own_session(visit);
    if (session.offered_totp_secret.empty())
        throw HttpRefusal(400, "no second factor has been offered to this session");
    if (!use_code(session.offered_totp_secret, code))
        throw HttpRefusal(400, "the code is wrong: check the clock of the phone");
    return change_own(visit, admin, {.created = session.account.created, .totp_secret = session.offered_totp_secret});
}

std::vector<std::string> Gate::remove_totp(const Visit& visit, const Admin& admin, const std::string& password) {
    return change_own(visit, admin, {.created = require_own_password(visit, password).created, .totp_secret = ""});
}

}  // namespace mailweir

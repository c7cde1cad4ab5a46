// The Gate finds out who calls: by a bearer token, a session's cookie, or the word of a proxy with single sign-on. It
// also signs people in, and lets them change their own password and second factor. Any thread may use it.
#pragma once

#include "access/second_factor.hpp"
#include "admin/access/credential_admin.hpp"
#include "common/net/http_server.hpp"
#include "config/sections/web_settings.hpp"
#include "web/sessions.hpp"

namespace mailweir {

// The request is to be answered with this status of HTTP.
class HttpRefusal : public std::runtime_error {
public:
    HttpRefusal(unsigned its_status, const std::string& why) : std::runtime_error(why), status(its_status) {}

    unsigned status;
};

struct Caller {
    Credential credential;  // as it is now
    std::string csrf;       // of a session
    bool is_by_proxy = false;
    std::vector<std::string> cookies;  // to be set, if it has just signed in
};

// A request, with the settings that it has come under.
struct Visit {
    // A proxy appends the address that it sees to whatever the client has claimed.
    [[nodiscard]] std::string address() const;

    const IncomingRequest& request;
    const WebSettings& settings;
};

// Methods throw HttpRefusal.
class Gate {
public:
    explicit Gate(StateDir state) : state_(std::move(state)) {}

    std::optional<Caller> caller_of(const Visit& visit);
    // Returns nothing unless the proxy names somebody.
    std::optional<Caller> sign_in_by_proxy(const Visit& visit);
    Caller sign_in(const Visit& visit, const std::string& name, const std::string& password, const std::string& code);
    // Returns the cookie that removes the session's.
    std::string sign_out(const Visit& visit);

    // These are for the caller's own account, and need its password. A change ends its other sessions, on all nodes,
    // and returns warnings.
    std::vector<std::string> change_password(const Visit& visit, const Admin& admin, const std::string& password,
                                             const std::string& new_password);
    TotpEnrolment offer_totp(const Visit& visit, const std::string& password, const std::string& host);
    std::vector<std::string> confirm_totp(const Visit& visit, const Admin& admin, const std::string& code);
    std::vector<std::string> remove_totp(const Visit& visit, const Admin& admin, const std::string& password);

private:
    Caller begin_session(const Visit& visit, const Credential& account, bool is_by_proxy);
    Session own_session(const Visit& visit);
    Credential require_own_password(const Visit& visit, const std::string& password);
    // Returns what `is_right` does, within the limit on guesses.
    bool limited(const Visit& visit, const std::string& name, const std::function<bool()>& is_right);
    // Whether the code is right and has not been used before.
    bool use_code(const std::string& secret, const std::string& code);
    std::vector<std::string> change_own(const Visit& visit, const Admin& admin, const AccountChange& change);

    StateDir state_;
    Credentials credentials_{state_};
    Sessions sessions_;
    SignInLimit limit_;
    std::mutex mutex_;
    std::map<std::string, std::int64_t> last_steps_;  // by the hash of the secret
};

}  // namespace mailweir

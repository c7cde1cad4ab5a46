// The Api answers the requests under /api/v1/. It finds out who calls, by a bearer token or a session's cookie, checks
// the caller's role, and passes the request to its Route. Any thread may use it.
#pragma once

#include "config/sections/web_settings.hpp"
#include "web/route.hpp"
#include "web/sessions.hpp"

namespace mailweir {

class Api {
public:
    explicit Api(StateDir state);

    // `path` is what follows /api/v1/.
    HttpResponse answer(const IncomingRequest& request, std::string_view path, const WebSettings& settings,
                        const SiteFacts& site);

private:
    struct Caller {
        Credential credential;
        std::string csrf;  // of a session
    };

    HttpResponse dispatch(const IncomingRequest& request, std::string_view path, const WebSettings& settings,
                          const SiteFacts& site);
    std::optional<Caller> caller_of(const IncomingRequest& request);
    HttpResponse sign_in(const IncomingRequest& request, const WebSettings& settings, const SiteFacts& site);

    StateDir state_;
    Credentials credentials_{state_};
    std::vector<Route> routes_;
    CountStore counts_;
    Sessions sessions_;
    SignInLimit sign_in_limit_;
};

}  // namespace mailweir

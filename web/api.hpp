// The Api answers the requests under /api/v1/. It has the Gate find out who calls, checks the caller's role, and passes
// the request to its Route. Any thread may use it.
#pragma once

#include "web/route.hpp"

namespace mailweir {

class Api {
public:
    explicit Api(StateDir state);

    // `path` is what follows /api/v1/.
    HttpResponse answer(const Visit& visit, std::string_view path, const SiteFacts& site);

private:
    HttpResponse dispatch(const Visit& visit, std::string_view path, const SiteFacts& site);
    Caller admit(const Visit& visit, const std::string& method, std::string_view path);

    StateDir state_;
    Gate gate_{state_};
    std::vector<Route> routes_;
    CountStore counts_;
};

}  // namespace mailweir

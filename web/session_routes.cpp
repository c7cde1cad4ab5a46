// The API's routes on the caller's own session and account.

#include "web/route.hpp"

namespace mailweir {

void describe(const TotpEnrolment& enrolment, JsonFields& fields) {
    fields.add("key", enrolment.key, "For typing into the app");
    fields.add("uri", enrolment.uri);
    fields.add("qr_code", enrolment.qr_code, "The URI, a row each, with 1 for a dark square");
}

namespace {

struct SessionAnswer {
    Caller caller;
    SiteFacts site;
};

void describe(const SessionAnswer& session, JsonFields& fields) {
    describe(session.caller.credential, fields);
    fields.set_name("Session");
    fields.add("csrf", null_if_empty(session.caller.csrf), "For X-CSRF-Token; null with a token");
    fields.add("by_proxy", session.caller.is_by_proxy, "The proxy has signed it in");
    fields.add("host", session.site.host);
    fields.add("version", session.site.version);
    fields.add("shared_counters", session.site.shares_counters);
    fields.add("shared_queue", session.site.shares_queue);
}

struct EmptyAnswer {};

void describe(EmptyAnswer /*answer*/, JsonFields& /*fields*/) {}

HttpResponse session_response(const Caller& caller, const SiteFacts& site) {
    HttpResponse response = json_response(json_of(SessionAnswer{caller, site}));
    response.cookies = caller.cookies;
    return response;
}

HttpResponse sign_in(const ApiCall& call) {
    // A password in a URL would get into logs, and another site's page could send it.
    if (!call.visit.request.query.empty()) throw BadValue("give the name and the password in the body");
    const GivenArguments& given = call.given;
    return session_response(
        call.gate.sign_in(call.visit, given.text("name"), given.text("password"), given.text("code")), call.site);
}

HttpResponse sign_out(const ApiCall& call) {
    HttpResponse response = json_response(Json::object());
    response.cookies = {call.gate.sign_out(call.visit)};
    return response;
}

}  // namespace

void add_session_routes(std::vector<Route>& routes) {
    using Changed = WithWarnings<EmptyAnswer>;
    constexpr AccessRole anybody = AccessRole::viewer;
    const Argument name{.name = "name", .help = "The account's", .is_required = true};
    const Argument password{.name = "password", .help = "The account's", .is_required = true};
    const Argument new_password{.name = "new_password", .help = "12 to 1000 bytes", .is_required = true};
    Argument code{.name = "code", .help = "From the authenticator app, if the account has a second factor"};
    add_raw_route<SessionAnswer>(routes,
                                 {"POST",
                                  "session",
                                  "signIn",
                                  "Sign in, and get the cookie",
                                  {name, password, code},
                                  std::nullopt,
                                  false,
                                  {429}},
                                 sign_in);
    add_raw_route<SessionAnswer>(
        routes, {"GET", "session", "getSession", "Who calls, and which node answers; with single sign-on, it signs in"},
        [](const ApiCall& call) { return session_response(call.caller, call.site); });
    add_raw_route<EmptyAnswer>(routes, {"DELETE", "session", "signOut", "Sign out; a token stays valid"}, sign_out);
    add_route(routes,
              {"POST",
               "session/password",
               "changePassword",
               "Change one's own password, which ends one's other sessions",
               {password, new_password},
               anybody,
               false,
               {429}},
              [](const ApiCall& call) {
                  return Changed{{},
                                 call.gate.change_password(call.visit, call.admin, call.given.text("password"),
                                                           call.given.text("new_password"))};
              });
    add_route(routes,
              {"POST",
               "session/totp",
               "offerTotp",
               "Get a key for an authenticator app; nothing changes yet",
               {password},
               anybody,
               false,
               {429}},
              [](const ApiCall& call) {
                  return call.gate.offer_totp(call.visit, call.given.text("password"), call.site.host);
              });
    code.is_required = true;
    add_route(routes, {"POST", "session/totp/confirm", "confirmTotp", "Make that key one's second factor", {code}},
              [](const ApiCall& call) {
                  return Changed{{}, call.gate.confirm_totp(call.visit, call.admin, call.given.text("code"))};
              });
    add_route(
        routes,
        {"POST", "session/totp/remove", "removeTotp", "Remove one's second factor", {password}, anybody, false, {429}},
        [](const ApiCall& call) {
            return Changed{{}, call.gate.remove_totp(call.visit, call.admin, call.given.text("password"))};
        });
}

}  // namespace mailweir

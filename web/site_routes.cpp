// The API's routes on the site's health and rules.

#include "admin/site/site_admin.hpp"
#include "web/route.hpp"

namespace mailweir {
namespace {

SystemStatus get_status(const ApiCall& call) {
    return SiteAdmin(call.admin).quick_status();
}

WithWarnings<Listed<"minutes", MinuteOfMail>> get_activity(const ApiCall& call) {
    auto [minutes, warnings] = SiteAdmin(call.admin).activity();
    return {{std::move(minutes)}, std::move(warnings)};
}

Listed<"rules", RuleDescription> get_rules(const ApiCall& call) {
    return {call.site.rules};
}

}  // namespace

void add_site_routes(std::vector<Route>& routes) {
    add_route(routes,
              {"GET", "status", "getStatus",
               "How the site is; a scope gets only `health`, `effects` and its own `frozen_keys`"},
              get_status);
    add_route(
        routes,
        {"GET", "activity", "getActivity", "The verdicts in each minute of the last day", {}, AccessRole::viewer, true},
        get_activity);
    add_route(routes, {"GET", "rules", "listRules", "The rules in plain words", {}, AccessRole::viewer, true},
              get_rules);
}

}  // namespace mailweir

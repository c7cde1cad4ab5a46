// Works out the postconf commands that add mailweir to a Postfix, bring it up to date there, or remove it. Nothing is
// run here. A site that is already as it should be gets a plan without edits.
#pragma once

#include <optional>

#include "mta/postfix/postfix_site.hpp"

namespace mailweir {

struct PostfixPlan {
    std::vector<Command> edits;  // postconf's arguments; mail is safe between any two
    std::vector<std::string> notes;
};

// Without an action, the one that mailweir has in smtpd_milters stays, and a new one is tempfail. While mail is held,
// `keep_listeners` spares those that it may need: here, the twins of services that are gone.
PostfixPlan plan_to_add(const PostfixSite& site, const std::optional<std::string>& on_failure, bool keep_listeners);
PostfixPlan plan_to_remove(const PostfixSite& site, bool keep_listeners);

// A filter's way back that would inherit mailweir from main.cf is given this parameter as its list, by which --undo
// knows the option for its own. Its value is main.cf's smtpd_milters without mailweir.
constexpr std::string_view other_milters_parameter = "mailweir_other_milters";
std::string other_milters(const PostfixSite& site);

}  // namespace mailweir

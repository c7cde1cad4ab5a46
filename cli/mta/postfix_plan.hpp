// The postconf commands that put mailweir into a Postfix, or take it out.
#pragma once

#include <optional>

#include "cli/config/config.hpp"
#include "cli/mta/postfix.hpp"

namespace mailweir {

struct PostfixPlan {
    std::vector<Command> edits;  // postconf's arguments; mail is safe between any two
    std::vector<std::string> notes;
};

// Without an action, the one that mailweir has in smtpd_milters stays, and a new one is tempfail.
PostfixPlan plan_to_add(const Postfix& postfix, const Config& config, const std::optional<std::string>& on_failure);
PostfixPlan plan_to_remove(const Postfix& postfix, const Config& config, bool keep_listener);

}  // namespace mailweir

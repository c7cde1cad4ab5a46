// Connects mailweir to an MTA, for `mailweir setup`. Postfix can be changed in place. For Sendmail the result is text,
// which the operator adds to sendmail.mc. Nothing here prints, and errors are thrown as Failure.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.hpp"
#include "mta/base/findings.hpp"
#include "mta/base/program.hpp"

namespace mailweir {

struct SetupOptions {
    std::string mta_config;                 // The folder of main.cf, or a sendmail.cf. Empty means the installed MTA.
    bool apply = false;                     // Make the changes that add mailweir.
    bool undo = false;                      // Make the changes that remove it.
    bool all = false;                       // Remove the listeners for released mail too, even while mail is held.
    std::optional<std::string> on_failure;  // What the MTA does while the milter is down: "tempfail" or "accept".
};

struct PostfixSetupResult {
    bool has_changes = false;        // False if Postfix was already as it should be.
    std::vector<std::string> notes;  // What else the operator should know.
    bool sees_all_mail = true;       // False if a way in hides its mail from milters.
    std::vector<Finding> obstacles;  // If there are any, nothing has been done.
};

// Works out the commands that Postfix needs, and runs them if the options say to apply or undo. Each command is passed
// to `on_command` before it runs, so that the caller can show it even if it then fails.
PostfixSetupResult setup_postfix(const Path& config_file, const SetupOptions& options,
                                 const std::function<void(const Command&)>& on_command);

// Returns the lines to add to sendmail.mc, with instructions in m4 comments. It changes nothing.
std::string setup_sendmail(const Path& config_file, const SetupOptions& options);

}  // namespace mailweir

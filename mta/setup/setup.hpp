// `mailweir setup`. Errors are Failure.
#pragma once

#include <optional>
#include <string>

#include "common/base/file.hpp"

namespace mailweir {

struct SetupOptions {
    std::string mta_config;  // main.cf's folder, or a sendmail.cf; "" for the installed MTA's
    bool apply = false;
    bool undo = false;
    bool all = false;  // undo takes the listeners out even while mail is held
    std::optional<std::string> on_failure;
};

void setup_postfix(const Path& config_file, const SetupOptions& options);
void setup_sendmail(const Path& config_file, const SetupOptions& options);

}  // namespace mailweir

// `mailweir setup`. Errors are Failure.
#pragma once

#include <optional>
#include <string>

#include "common/file.hpp"

namespace mailweir {

struct SetupOptions {
    std::string mta_config;  // main.cf's folder; "" for the default instance
    bool apply = false;
    bool undo = false;
    std::optional<std::string> on_failure;
};

void setup_postfix(const Path& config_file, const SetupOptions& options);
void setup_sendmail(const Path& config_file, const SetupOptions& options);

}  // namespace mailweir

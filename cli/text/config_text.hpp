// Prints the results of `mailweir check` and `mailweir reload` as text. Warnings go to standard error.
#pragma once

#include "admin/site/site_admin.hpp"

namespace mailweir {

void print_check_result(const CheckResult& result, std::string_view config_file);
void print_reload_result(const ReloadResult& result);

}  // namespace mailweir

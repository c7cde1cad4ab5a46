// These read [web], [history] and [audit]. Errors are thrown as in table.hpp.
#pragma once

#include "config/sections/web_settings.hpp"
#include "config/toml/table.hpp"
#include "history/settings.hpp"

namespace mailweir {

std::optional<WebSettings> read_web(const Table& file);
HistorySettings read_history(const Table& file);

}  // namespace mailweir
